#include "preload/opencl/timing.h"

#include "preload/core/session.h"
#include "preload/output/journal.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    FEWEST_TO_SWEEP = 256,
    SWEEP_PERIOD_NS = 200 * 1000 * 1000,
    PATIENCE_NS = 100 * 1000 * 1000,
    NOTABLE_SKEW_NS = 10 * 1000,
};

struct pending {
    struct pending *next;
    cl_event event;
    struct kp_cl_queue *queue;
    struct kp_cl_device *device; /* the queue's entry may be taken over meanwhile */
    uint64_t call_start, call_end;
    struct kp_operation_record operation;
    struct kp_cl_times times; /* all 0 if it has none */
    uint64_t known_done;
};

/* Any thread pushes onto `arrivals`. The rest belongs to the one that holds the lock. */
static struct pending *_Atomic arrivals;
static pthread_mutex_t collector = PTHREAD_MUTEX_INITIALIZER;
static struct pending *oldest, **newest_link = &oldest;

/* A program that never waits is swept when the count doubles, and now and then. */
static _Atomic size_t pending_count, sweep_count = FEWEST_TO_SWEEP;
static _Atomic uint64_t sweep_time;

static bool take_over(long patience_ns)
{
    struct timespec deadline = {0};
    if (patience_ns) {
        uint64_t time = kp_clock(CLOCK_REALTIME) + (uint64_t)patience_ns;
        deadline = (struct timespec){(time_t)(time / 1000000000), (long)(time % 1000000000)};
    }
    if (pthread_mutex_timedlock(&collector, &deadline) != 0)
        return false;
    struct pending **link = newest_link;
    for (struct pending *entry = atomic_exchange(&arrivals, NULL), *next; entry; entry = next) {
        next = entry->next;
        newest_link = *link ? newest_link : &entry->next;
        entry->next = *link;
        *link = entry;
    }
    return true;
}

/* Whether the wait cannot have returned before this command ended. */
static bool was_awaited(const struct pending *entry, const struct kp_cl_command *wait)
{
    if (entry->event == wait->event)
        return true;
    for (cl_uint i = 0; i < wait->awaited_count; i++)
        if (wait->awaited[i] == entry->event)
            return true;
    return entry->queue == wait->queue && entry->call_end <= wait->call.start &&
           !(wait->operation.kind && entry->queue->is_unordered);
}

/* Returns false while the command has not finished. One that failed has no times. */
static bool read_times(struct pending *entry, const struct kp_cl_command *wait)
{
    cl_int status = -1;
    KP_CL_GET(clGetEventInfo, entry->event, CL_EVENT_COMMAND_EXECUTION_STATUS, status);
    if (status > CL_COMPLETE)
        return false;
    struct kp_cl_times times;
    if (status != CL_COMPLETE ||
        !KP_CL_GET(clGetEventProfilingInfo, entry->event, CL_PROFILING_COMMAND_QUEUED,
                   times.queued) ||
        !KP_CL_GET(clGetEventProfilingInfo, entry->event, CL_PROFILING_COMMAND_START,
                   times.start) ||
        !KP_CL_GET(clGetEventProfilingInfo, entry->event, CL_PROFILING_COMMAND_END, times.end) ||
        !times.queued || !times.start || times.end < times.start)
        return true;
    entry->times = kp_cl_to_host(&entry->device->clock, times, entry->call_start, entry->call_end);
    entry->known_done = wait && entry->times.end > wait->call.end && was_awaited(entry, wait)
                            ? wait->call.end
                            : kp_now();
    return true;
}

/* The commands of an out-of-order queue overlap. Each goes in the lane that became free last, so
 * that it follows what it most likely waited for. */
static uint32_t choose_lane(struct kp_cl_queue *queue, struct kp_cl_times times)
{
    uint64_t *ends = queue->lane_ends;
    uint32_t best = 0;
    for (uint32_t lane = 1; queue->is_unordered && lane < KP_CL_LANES; lane++)
        if (ends[best] > times.start ? ends[lane] < ends[best]
                                     : ends[lane] <= times.start && ends[lane] > ends[best])
            best = lane;
    ends[best] = times.end;
    return best;
}

static void record_operation(struct pending *entry, double drift)
{
    struct kp_operation_record *operation = &entry->operation;
    if (entry->times.end) {
        struct kp_cl_times times = kp_cl_settle(entry->times, drift, entry->known_done);
        operation->start = times.start;
        operation->duration = times.end - times.start;
        operation->queue += choose_lane(entry->queue, times);

        static bool warned;
        uint64_t moved = entry->times.end - times.end;
        if (!warned && moved > NOTABLE_SKEW_NS + (times.end - times.queued) / 1000) {
            warned = true;
            kp_warn("clock-skew",
                    "an OpenCL command seemed to end %" PRIu64 " µs after the wait for it, and "
                    "was moved back; latencies may be off by as much",
                    moved / 1000);
        }
    }
    kp_journal_add(KP_RECORD_OPERATION, operation, 1);
}

/* Stops at the first unfinished command, unless it is to sweep. */
static void collect(const struct kp_cl_command *wait, bool sweeps)
{
    struct pending *finished = NULL, **last = &finished, **link = &oldest;
    double drift = 0;
    for (struct pending *entry; (entry = *link);) {
        if (!read_times(entry, wait)) {
            if (!sweeps)
                break;
            link = &entry->next;
            continue;
        }
        if (!(*link = entry->next))
            newest_link = link;
        entry->next = NULL;
        *last = entry;
        last = &entry->next;
        double own_drift = kp_cl_drift(entry->times, entry->known_done);
        drift = own_drift > drift ? own_drift : drift;
    }
    for (struct pending *entry; (entry = finished); free(entry)) {
        finished = entry->next;
        record_operation(entry, drift);
        KP_CL_ASK(clReleaseEvent, entry->event);
        pending_count--;
    }
    if (sweeps) {
        sweep_count = 2 * pending_count + FEWEST_TO_SWEEP;
        sweep_time = kp_now() + SWEEP_PERIOD_NS;
    }
}

static void collect_if_free(const struct kp_cl_command *wait, bool sweeps, long patience_ns)
{
    if (!pending_count || kp_session_state != KP_RECORDING)
        return;
    uint64_t start = kp_now();
    if (!take_over(patience_ns))
        return;
    collect(wait, sweeps);
    pthread_mutex_unlock(&collector);
    if (kp_local.id)
        kp_record_own_time(start);
}

void kp_cl_collect_after(const struct kp_cl_command *command)
{
    bool sweeps = pending_count >= sweep_count || command->call.end >= sweep_time;
    if (sweeps || command->waited)
        collect_if_free(command->waited ? command : NULL, sweeps, 0);
}

void kp_cl_collect_all(void)
{
    int error = errno;
    collect_if_free(NULL, true, PATIENCE_NS);
    errno = error;
}

bool kp_cl_holds(cl_event event)
{
    if (!pending_count || !take_over(PATIENCE_NS))
        return false;
    const struct pending *entry = oldest;
    while (entry && entry->event != event)
        entry = entry->next;
    pthread_mutex_unlock(&collector);
    return entry;
}

/* Registered after the implementation's own handlers, so it runs before them. An exit from inside a
 * call, as by a signal handler, may hold the implementation's locks. */
static void collect_at_exit(void)
{
    if (kp_local.busy)
        return;
    kp_local.busy = true;
    kp_cl_collect_all();
    kp_local.busy = false;
}

bool kp_cl_time_command(const struct kp_cl_command *command)
{
    if (!command->operation.kind || !command->queue->is_profiled)
        return false;
    struct pending *entry = malloc(sizeof *entry);
    if (!entry || (command->is_event_shared && !KP_CL_ASK(clRetainEvent, command->event))) {
        free(entry);
        kp_journal_count_drops(1);
        return false;
    }
    *entry = (struct pending){
        .event = command->event,
        .queue = command->queue,
        .device = command->queue->device,
        .call_start = command->call.start,
        .call_end = command->call.end,
        .operation = command->operation,
    };
    entry->operation.device = entry->device->ordinal;
    entry->operation.queue = command->queue->stream * KP_CL_LANES;
    pending_count++;
    while (!atomic_compare_exchange_weak(&arrivals, &entry->next, entry)) {
    }

    static atomic_flag registered = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&registered))
        atexit(collect_at_exit);
    return true;
}
