#include "preload/windows.h"

#include "preload/hot.h"
#include "preload/id_cache.h"
#include "preload/settings.h"

#include <stdatomic.h>

/* In operations. */
enum {
    FIRST_WINDOW = 10000,
    FIRST_REST = 8000, /* short, since start-up may have used up the first window */
    SHORTEST_WINDOW = 2048,
    QUEUE_DEPTH = 1024, /* this many may still wait behind untimed work */
    SHORTEST_ABSENCE = 128,
    LONGEST_PERIOD = 1 << 17,
};

enum {
    PERIODS_PER_WINDOW = 5
};

static _Atomic uint64_t operations, boundary = FIRST_WINDOW;
static _Atomic uint32_t longest_period; /* since the last window opened */

static void note_return(struct kp_site *site, uint32_t position)
{
    uint32_t period = position - site->returned;
    bool repeats = period - period / 8 <= site->period && site->period <= period + period / 8;
    if (repeats && period <= LONGEST_PERIOD && period > longest_period)
        longest_period = period;
    site->returned = position;
    site->period = period;
}

KP_HOT bool kp_windows_note(struct kp_sites *sites, const struct kp_call_record *call, bool submits)
{
    uint64_t count = submits ? atomic_fetch_add_explicit(&operations, 1, memory_order_relaxed) + 1
                             : atomic_load_explicit(&operations, memory_order_relaxed);
    uint64_t key = kp_hash(call->object + call->function,
                           (uint64_t)call->python_stack << 32 | call->native_stack);
    struct kp_site *site = &sites->slots[key % KP_SITE_SLOTS];
    uint32_t position = (uint32_t)count;
    if (site->key != key >> 32)
        *site = (struct kp_site){.key = (uint32_t)(key >> 32), .returned = position};
    else if (position - site->seen >= SHORTEST_ABSENCE)
        note_return(site, position);
    site->seen = position;
    return count >= atomic_load_explicit(&boundary, memory_order_relaxed);
}

static struct {
    bool resting, later;     /* later: past the first window */
    uint64_t count, time;    /* when this window or rest began */
    uint64_t rest_end;       /* a time, for a program that has slowed down */
    uint32_t earlier_period; /* the longest in the window and rest before this one */
} phase;

static uint64_t window_length(void)
{
    uint64_t period = longest_period;
    period = period > phase.earlier_period ? period : phase.earlier_period;
    uint64_t length = QUEUE_DEPTH + PERIODS_PER_WINDOW * period;
    return !phase.later ? FIRST_WINDOW : length > SHORTEST_WINDOW ? length : SHORTEST_WINDOW;
}

static void begin_rest(uint64_t count, uint64_t now)
{
    unsigned percent = kp_settings()->timed_percent;
    phase.resting = true;
    boundary = phase.rest_end = UINT64_MAX;
    if (!percent)
        return;
    boundary =
        count + (phase.later ? (count - phase.count) * (100 - percent) / percent : FIRST_REST);
    phase.rest_end = now + (now - phase.time) * (100 - percent) / percent;
}

bool kp_windows_timing(uint64_t now, uint64_t *until)
{
    uint64_t count = operations;
    if (!phase.time)
        phase.time = now;
    if (!phase.resting && count >= phase.count + window_length())
        begin_rest(count, now);
    if (phase.resting && (count >= boundary || now >= phase.rest_end)) {
        phase.resting = false;
        phase.later = true;
        phase.count = count;
        phase.time = now;
        phase.earlier_period = atomic_exchange(&longest_period, 0);
    }
    if (!phase.resting)
        boundary = phase.count + window_length();
    else if (phase.rest_end < *until)
        *until = phase.rest_end;
    return !phase.resting;
}
