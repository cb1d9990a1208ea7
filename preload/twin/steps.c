#include "preload/twin/steps.h"

#include "preload/twin/channel.h"

enum {
    MOST_OPERATIONS = 1 << 20
};

struct kp_twin_steps kp_twin_steps;

struct stream {
    uint64_t key;
    unsigned lane;
    bool known;
};

struct event {
    uint64_t handle;
    struct kp_twin_clock clock;
};

static void *streams, *events;
static struct kp_twin_clock host, lanes[KP_TWIN_LANES];
static uint32_t legacy_lanes, blocking_lanes; /* a bit for each */
static struct kp_call_record callback;        /* this step's last, if it has one and no wait */

static void merge(struct kp_twin_clock *clock, const struct kp_twin_clock *other)
{
    for (unsigned i = 0; i < KP_TWIN_LANES; i++)
        if (other->last[i] > clock->last[i])
            clock->last[i] = other->last[i];
}

unsigned kp_twin_lane(uint64_t key, enum kp_stream_kind kind)
{
    static unsigned count;
    struct stream *stream = kp_twin_entry(&streams, key, sizeof *stream);
    if (!stream->known)
        *stream = (struct stream){key, count++ % KP_TWIN_LANES, true};
    kp_twin_steps.lanes = count < KP_TWIN_LANES ? count : KP_TWIN_LANES;
    legacy_lanes |= (uint32_t)(kind == KP_STREAM_LEGACY) << stream->lane;
    blocking_lanes |= (uint32_t)(kind == KP_STREAM_BLOCKING) << stream->lane;
    return stream->lane;
}

/* All that comes before whatever is put in the lane now. */
static struct kp_twin_clock clock_of(unsigned lane)
{
    uint32_t bit = 1U << lane, followed = lane == KP_ALL_LANES ? UINT32_MAX : bit;
    followed |=
        (legacy_lanes & bit ? blocking_lanes : 0) | (blocking_lanes & bit ? legacy_lanes : 0);
    struct kp_twin_clock clock = host;
    for (unsigned i = 0; i < KP_TWIN_LANES; i++)
        if (followed >> i & 1)
            merge(&clock, &lanes[i]);
    return clock;
}

static void add(struct kp_twin_operation operation, const struct kp_call_record *call)
{
    if (kp_twin_steps.operations.count == MOST_OPERATIONS)
        kp_twin_refuse(0, "a step has over %d operations; choose a loop inside it with --loop",
                       MOST_OPERATIONS / 2);
    operation.python_stack = call->python_stack;
    operation.native_stack = call->native_stack;
    *KP_TWIN_ADD(kp_twin_steps.operations) = operation;
}

void kp_twin_submit(struct kp_twin_operation operation, const struct kp_call_record *call)
{
    struct kp_twin_clock *clock = &lanes[operation.lane];
    *clock = operation.after = clock_of(operation.lane);
    add(operation, call);
    clock->last[operation.lane] = (uint32_t)kp_twin_steps.operations.count;
    kp_twin_steps.host_bytes += operation.host.size;
    if (operation.blocks)
        merge(&host, clock);
}

void kp_twin_record_event(uint64_t event, unsigned lane)
{
    ((struct event *)kp_twin_entry(&events, event, sizeof(struct event)))->clock = clock_of(lane);
}

/* An event from before the capture is over, since the capture begins on an idle device. */
static struct kp_twin_clock clock_of_event(uint64_t handle)
{
    const struct event *event = kp_twin_find(&events, handle);
    return event ? event->clock : (struct kp_twin_clock){0};
}

void kp_twin_follow_event(uint64_t event, unsigned lane)
{
    struct kp_twin_clock clock = clock_of_event(event);
    merge(lane == KP_ALL_LANES ? &host : &lanes[lane], &clock);
}

static void see(struct kp_twin_clock clock, unsigned lane, const struct kp_call_record *wait)
{
    merge(&host, &clock);
    if (wait)
        add((struct kp_twin_operation){.lane = lane == KP_ALL_LANES ? 0 : lane, .after = clock},
            wait);
}

void kp_twin_see_event(uint64_t event, const struct kp_call_record *wait)
{
    see(clock_of_event(event), 0, wait);
}

void kp_twin_see_lane(unsigned lane, const struct kp_call_record *wait)
{
    see(clock_of(lane), lane, wait);
}

/* What the function tells the host, later calls may rely on. */
void kp_twin_call_back(unsigned lane, const struct kp_call_record *call)
{
    static bool warned;
    if (!warned)
        kp_twin_warn("host-functions",
                     "the step has the GPU call the host back. The twin leaves that out, and waits "
                     "at the end of any such step in which the program makes no wait of its own");
    warned = true;
    kp_twin_see_lane(lane, NULL);
    callback = *call;
}

void kp_twin_end_step(void)
{
    size_t steps = kp_twin_steps.ends.count;
    const struct kp_twin_operation *operations = kp_twin_steps.operations.items;
    bool waits = false;
    for (size_t i = steps ? kp_twin_steps.ends.items[steps - 1] : 0;
         i < kp_twin_steps.operations.count; i++)
        waits |= !operations[i].command || operations[i].blocks;
    if (callback.function && !waits)
        kp_twin_see_lane(KP_ALL_LANES, &callback);
    callback.function = 0;
    *KP_TWIN_ADD(kp_twin_steps.ends) = kp_twin_steps.operations.count;
}
