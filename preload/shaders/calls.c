#include "preload/shaders/calls.h"

#include "preload/core/level.h"
#include "preload/core/session.h"
#include "preload/core/thread.h"
#include "preload/output/journal.h"

#include <errno.h>

enum {
    FIRST_ORDINAL = 200, /* past those of the other APIs, which the same process may use */
};

void kp_describe_as_given(struct kp_thread *thread, const struct kp_observed_call *call,
                          struct kp_call_record *record)
{
    (void)thread;
    const struct kp_described_call *given = (const struct kp_described_call *)call;
    record->flags = given->fields.flags | (uint16_t)call->backend->calls[call->id].traits;
    record->correlation = given->fields.correlation;
    record->stream = given->fields.stream;
    record->object = given->fields.object;
    record->bytes = given->fields.bytes;
    record->destination = given->fields.destination;
    static atomic_flag has_drawn = ATOMIC_FLAG_INIT;
    if (record->flags & KP_DRAWS && !atomic_flag_test_and_set(&has_drawn))
        kp_warn("drawing", "the program also draws, which kprobe does not explain; a wait for that "
                           "is `unattributed`");
    for (int i = 0; i < KP_MOST_AWAITED && given->awaited[i]; i++)
        kp_journal_add(
            KP_RECORD_DEPENDENCY,
            &(struct kp_dependency_record){record->start, given->awaited[i], record->thread}, 1);
}

void kp_open_call(struct kp_described_call *call, bool computes)
{
    call->error = errno;
    struct kp_backend *backend = call->call.backend;
    if (kp_local.busy || kp_session_state == KP_STOPPED || !(computes || backend->started))
        return;
    kp_local.busy = true;
    if (!backend->started) {
        uint64_t start = kp_now();
        kp_session_start(backend->api);
        kp_session_add(backend->api);
        kp_record_own_time(start);
    }
    kp_level_update(kp_now());
    call->is_recorded = true;
    call->is_timed = kp_device_timing_on();
}

void kp_start_call(struct kp_described_call *call)
{
    errno = call->error;
    if (call->is_recorded)
        call->call.start = kp_now();
}

void kp_end_call(struct kp_described_call *call)
{
    if (call->is_recorded)
        call->call.end = kp_now();
    call->error = errno;
}

/* Two failed polls show that a thread spins; the thousands after them add nothing. */
static bool spins_on(const struct kp_described_call *call)
{
    const struct kp_thread *thread = kp_local.thread;
    const struct kp_backend *backend = call->call.backend;
    if (backend->calls[call->call.id].category != KP_POLL_EVENT || !call->call.result || !thread ||
        KP_PEEK(thread->head) < 2)
        return false;
    for (uint64_t back = 1; back <= 2; back++) {
        const struct kp_call_record *last =
            &thread->ring[(KP_PEEK(thread->head) - back) % KP_RING_SIZE];
        if (last->function != backend->first_function + call->call.id || !last->result ||
            last->object != call->fields.object)
            return false;
    }
    return true;
}

void kp_record_described(struct kp_described_call *call, unsigned row)
{
    call->call.id = row;
    if (call->is_recorded && !spins_on(call))
        kp_record_call(&call->call);
}

void kp_close_call(const struct kp_described_call *call)
{
    if (call->is_recorded)
        kp_local.busy = false;
    errno = call->error;
}

uint32_t kp_define_device(const char *name, bool is_cpu, const char *driver)
{
    static _Atomic uint32_t count;
    /* A program may open one device many times. */
    uint64_t key = kp_hash_bytes(KP_KEY_DEVICE, name, strlen(name));
    uint32_t ordinal = kp_journal_recall(key);
    if (!ordinal) {
        kp_journal_remember(key, ordinal = FIRST_ORDINAL + count++);
        kp_journal_define(
            KP_RECORD_DEVICE,
            &(struct kp_device_record){ordinal, kp_journal_string(name), .is_cpu = is_cpu});
    }
    kp_journal_property("driver", "%s", driver);
    return ordinal;
}

uint32_t kp_define_shape(uint32_t name, const uint32_t grid[3], const uint32_t block[3])
{
    struct kp_shape_record shape = {name};
    memcpy(shape.grid, grid, sizeof shape.grid);
    memcpy(shape.block, block, sizeof shape.block);
    return kp_journal_define(KP_RECORD_SHAPE, &shape);
}
