#include "preload/shaders/clock.h"

#include "preload/base/clock.h"

enum {
    FRESH_NS = 20 * 1000 * 1000, /* clocks that differ by 100 parts per million drift 2 µs */
    READINGS = 3,                /* of which the quickest counts */
    LARGEST_ERROR_NS = 200 * 1000,
    ERROR_DIVISOR = 500, /* a rate, or a time in a long wait, may be out by one part in so many */
};

/* The nearer way round the counter. */
static int64_t ticks_between(uint64_t from, uint64_t to, unsigned bits)
{
    return (int64_t)((to - from) << (64 - bits)) >> (64 - bits);
}

void kp_refresh_gpu_clock(struct kp_gpu_clock *clock, unsigned bits,
                          bool (*read)(void *context, uint64_t *ticks), void *context)
{
    if (clock->host && kp_now() - clock->host < FRESH_NS)
        return;
    struct kp_gpu_clock earlier = *clock;
    uint64_t quickest = UINT64_MAX;
    for (int i = 0; i < READINGS; i++) {
        uint64_t start = kp_now(), ticks;
        if (!read(context, &ticks))
            return;
        uint64_t took = kp_now() - start;
        if (took < quickest)
            quickest = took, clock->ticks = ticks, clock->host = start + took / 2;
    }
    double passed = (double)ticks_between(earlier.ticks, clock->ticks, bits);
    double rate = earlier.host && passed > 0 ? (double)(clock->host - earlier.host) / passed : 0;
    double slack = clock->period / ERROR_DIVISOR;
    clock->rate = rate > clock->period - slack && rate < clock->period + slack ? rate : 0;
}

static int64_t nanoseconds(const struct kp_gpu_clock *clock, int64_t ticks)
{
    return (int64_t)((double)ticks * (clock->rate ? clock->rate : clock->period));
}

bool kp_place_operation(struct kp_operation_record *operation, const struct kp_gpu_clock *clock,
                        unsigned bits, const uint64_t ticks[2], struct kp_time_bounds bounds)
{
    int64_t start =
        (int64_t)clock->host + nanoseconds(clock, ticks_between(clock->ticks, ticks[0], bits));
    int64_t duration = nanoseconds(clock, ticks_between(ticks[0], ticks[1], bits));
    int64_t first = (int64_t)bounds.submitted, room = (int64_t)bounds.done - first;
    int64_t error = LARGEST_ERROR_NS + room / ERROR_DIVISOR;
    if (!clock->host || duration < 0 || start < first - error ||
        start + duration > first + room + error)
        return false;
    duration = duration < room ? duration : room;
    start = start < first                     ? first
            : start + duration > first + room ? first + room - duration
                                              : start;
    operation->start = (uint64_t)start;
    operation->duration = (uint64_t)duration;
    return true;
}
