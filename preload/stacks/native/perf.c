/* The calls are raw, since a sanitizer would confuse our descriptors with the program's. */
#include "preload/stacks/native/perf.h"

#include "trace/perf_events.h"

#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

/* The kernel's record for the event of kp_perf_open. Registers are in the order of their numbers.
 */
struct record {
    struct perf_event_header header;
    uint64_t time, abi;
#ifdef __x86_64__
    uint64_t fp, sp, pc;
#else
    uint64_t fp, link_register, sp, pc;
#endif
    /* Less than was asked for near the end of the address space, where the main thread's stack is
     * if addresses are not randomised. How much of it is filled comes after it. */
    uint64_t room;
    unsigned char stack[KP_PERF_STACK_BYTES + sizeof(uint64_t)];
};

/* A page of counters comes first. */
static size_t mapping_size(void)
{
    size_t page = (size_t)getpagesize();
    return page + (page > KP_PERF_RING_BYTES ? page : KP_PERF_RING_BYTES);
}

static void *map_ring(long file, size_t size, int access)
{
    long ring = syscall(SYS_mmap, NULL, size, access, MAP_SHARED, file, 0L);
    return ring == -1 ? NULL : (void *)ring;
}

/* The mapping keeps the event alive. */
static void *watch_switches(uint32_t thread)
{
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .context_switch = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    long file = syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (file < 0)
        return NULL;
    void *ring = map_ring(file, 2 * (size_t)getpagesize(), PROT_READ);
    syscall(SYS_close, file);
    return ring;
}

int kp_perf_init(struct kp_perf *perf, uint32_t thread)
{
    int file = kp_perf_open(thread);
    if (file < 0)
        return -file;
    void *ring = map_ring(file, mapping_size(), PROT_READ | PROT_WRITE);
    if (!ring) {
        syscall(SYS_close, file);
        return ENOMEM;
    }
    *perf = (struct kp_perf){ring, watch_switches(thread), file};
    return 0;
}

void kp_perf_deinit(struct kp_perf *perf)
{
    if (perf->switches)
        syscall(SYS_munmap, perf->switches, 2 * (size_t)getpagesize());
    if (perf->ring) {
        syscall(SYS_munmap, perf->ring, mapping_size());
        syscall(SYS_close, perf->file);
    }
    *perf = (struct kp_perf){0};
}

/* A refresh allows one more record before the event disables itself, and they add up. */
bool kp_perf_ask(struct kp_perf *perf)
{
    long failed = perf->is_owed ? syscall(SYS_ioctl, perf->file, PERF_EVENT_IOC_ENABLE, 0L)
                                : syscall(SYS_ioctl, perf->file, PERF_EVENT_IOC_REFRESH, 1L);
    perf->is_owed |= !failed;
    return !failed;
}

bool kp_perf_has_answer(const struct kp_perf *perf)
{
    return __atomic_load_n(&perf->ring->data_head, __ATOMIC_ACQUIRE) != perf->ring->data_tail;
}

void kp_perf_stop(struct kp_perf *perf)
{
    if (!kp_perf_has_answer(perf))
        syscall(SYS_ioctl, perf->file, PERF_EVENT_IOC_DISABLE, 0L);
}

uint64_t kp_perf_time_on(const struct kp_perf *perf)
{
    uint64_t time = 0;
    syscall(SYS_read, perf->file, &time, sizeof time);
    return time;
}

static void copy_out(const struct kp_perf *perf, void *out, uint64_t from, size_t size)
{
    const char *data = (const char *)perf->ring + getpagesize();
    size_t room = mapping_size() - (size_t)getpagesize(), at = from % room;
    size_t first = size < room - at ? size : room - at;
    memcpy(mempcpy(out, data + at, first), data, size - first);
}

uint64_t kp_perf_take(struct kp_perf *perf, struct kp_snapshot *snapshot)
{
    static struct record record;
    uint64_t head = __atomic_load_n(&perf->ring->data_head, __ATOMIC_ACQUIRE);
    bool found = false;
    for (uint64_t at = perf->ring->data_tail; at < head && !found; at += record.header.size) {
        perf->is_owed = false;
        copy_out(perf, &record.header, at, sizeof record.header);
        if (!record.header.size)
            break;
        found = record.header.type == PERF_RECORD_SAMPLE && record.header.size <= sizeof record;
        if (found)
            copy_out(perf, &record, at, record.header.size);
    }
    __atomic_store_n(&perf->ring->data_tail, head, __ATOMIC_RELEASE);
    uint64_t size;
    if (!found || record.abi != PERF_SAMPLE_REGS_ABI_64 ||
        record.header.size != offsetof(struct record, stack) + record.room + sizeof size)
        return 0;
    memcpy(&size, record.stack + record.room, sizeof size);
    if (size > record.room)
        return 0;
    *snapshot = (struct kp_snapshot){
        .pc = record.pc, .sp = record.sp, .fp = record.fp, .stack = record.stack, .size = size};
#ifndef __x86_64__
    snapshot->link_register = record.link_register;
#endif
    return record.time;
}

/* Each of these records is a bare header. */
bool kp_perf_left_to_sleep(const struct kp_perf *perf)
{
    uint64_t head =
        perf->switches ? __atomic_load_n(&perf->switches->data_head, __ATOMIC_ACQUIRE) : 0;
    if (!head)
        return false;
    struct perf_event_header last;
    size_t page = (size_t)getpagesize();
    memcpy(&last, (const char *)perf->switches + page + (head - sizeof last) % page, sizeof last);
    return last.misc & PERF_RECORD_MISC_SWITCH_OUT &&
           !(last.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
}
