#include "preload/twin/twin.h"

#include "preload/base/local.h"
#include "preload/base/settings.h"
#include "preload/output/journal.h"
#include "preload/twin/channel.h"
#include "preload/twin/halt.h"
#include "preload/twin/ladder.h"
#include "preload/twin/memory.h"

#include <pthread.h>
#include <sys/mman.h>

enum {
    MOST_FRAMES = 1 << 24,
    ENOUGH_HOST_BYTES = 512 << 20, /* copied to or from the host; fewer steps then do */
};

const struct kp_twin_api *kp_twin_api;

/* Held through each captured call that does not only wait, and for good once the capture ends. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct kp_twin_order order;
static uint64_t to_go;     /* step-ending calls, until the capture begins or the step ends */
static unsigned in_flight; /* calls that began before the capture, and may submit work */
static uint64_t *prints;   /* by frame */

static enum {
    ABSENT,
    COUNTING,
    CAPTURING
} state;

static void note_frame(uint32_t id, const struct kp_frame_record *frame)
{
    if (id < MOST_FRAMES)
        prints[id] = kp_print_onward(prints[frame->caller], frame->language != KP_LANGUAGE_NATIVE
                                                                ? frame->line
                                                            : frame->module ? frame->address
                                                                            : 0);
}

uint64_t kp_twin_print(const struct kp_call_record *record)
{
    uint32_t stack = record->python_stack ? record->python_stack : record->native_stack;
    return record->function && prints && stack < MOST_FRAMES
               ? kp_print_onward(prints[stack], record->function)
               : 0;
}

static void prepare(const char *library)
{
    (void)library;
    if (!*kp_settings()->twin || !kp_twin_read_order(&order))
        return;
    void *table = mmap(NULL, MOST_FRAMES * sizeof *prints, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (table == MAP_FAILED)
        return;
    prints = table;
    kp_journal_frame_watcher = note_frame;
    to_go = order.passed;
    state = COUNTING;
    kp_twin_wanted = true;
}

struct kp_backend kp_twin_backend = {.prepare = prepare};

void kp_twin_settle(void)
{
    kp_twin_tell(KP_TWIN_DRAINING);
    kp_twin_must(kp_twin_api->drain(), "the program's own work");
    kp_twin_tell(KP_TWIN_CAPTURING);
    kp_twin_copy_new_memory();
}

void kp_twin_enter(struct kp_twin_call *call)
{
    pthread_mutex_lock(&lock);
    call->captured = state == CAPTURING;
    in_flight += !call->captured && !call->waits;
    if (call->captured && call->api != kp_twin_api && kp_is_submission(call->row->category))
        kp_twin_refuse(0, "the step uses the GPU through two APIs");
    if (!call->captured || call->waits)
        pthread_mutex_unlock(&lock);
    kp_local.tap = &call->record;
}

void kp_twin_return(struct kp_twin_call *call)
{
    kp_local.tap = NULL;
    if (!call->captured || call->waits)
        pthread_mutex_lock(&lock);
    in_flight -= !call->captured && !call->waits;
    call->captured &= call->api == kp_twin_api;
}

static _Noreturn void finish(void)
{
    kp_twin_settle();
    kp_twin_halt_program();
    struct kp_twin_result result = {0};
    kp_twin_climb(&result, order.traced);
    kp_twin_finish(&result);
}

void kp_twin_cut_short(const char *reason)
{
    if (!kp_twin_steps.ends.count)
        kp_twin_refuse(0, "%s within one step", reason);
    if (kp_twin_steps.ends.count == 1)
        kp_twin_warn("one-step",
                     "%s between steps, so only one was captured, and it is timed with cold caches",
                     reason);
    kp_local.tap = NULL;
    finish();
}

/* Another thread's call may be just now putting work on the device; the next step will do. */
static void begin(const struct kp_twin_api *api)
{
    if (in_flight)
        return;
    state = kp_twin_take_order() ? CAPTURING : ABSENT;
    if (state == ABSENT)
        return;
    kp_twin_forbid_core_dumps();
    kp_twin_api = api;
    api->begin();
    kp_twin_settle();
}

static void end_step(void)
{
    kp_twin_end_step();
    kp_twin_tell(KP_TWIN_CAPTURING);
    size_t steps = kp_twin_steps.ends.count;
    if (steps == order.steps || (steps > 1 && kp_twin_steps.host_bytes >= ENOUGH_HOST_BYTES))
        finish();
}

void kp_twin_leave(const struct kp_twin_call *call)
{
    const struct kp_call_record *record = &call->record;
    if (state != ABSENT && !record->result && !(record->flags & KP_CAPTURED) &&
        kp_twin_print(record) == order.print && --to_go == 0) {
        to_go = order.period;
        if (state == CAPTURING)
            end_step();
        else
            begin(call->api);
    }
    pthread_mutex_unlock(&lock);
}
