#include "preload/core/windows.h"

#include "preload/base/settings.h"
#include "preload/core/pattern.h"

#include <math.h>

/* In operations. */
enum {
    FIRST_WINDOW = 10000,
    /* A window in which new sites still come after this many is taken never to settle. */
    LATEST_FIRST_SETTLING = 50000,
    LATEST_SETTLING = 10000,
    FIRST_SET_REST = 8000, /* where changes go unwatched; start-up may have used up the window */
    SHORTEST_WINDOW = 2048,
    QUEUE_DEPTH = 1024, /* this many may still wait behind untimed work */
};

enum {
    PERIODS_PER_WINDOW = 5,
    OPERATION_COST_NS = 2500, /* what timing adds to a framework's launch */
    REST_PER_COST = 100,      /* so windows cost a hundredth of the run */
    /* The driver keeps some 80 KiB of each attachment. So rests also grow with the run's age, which
     * holds a day's windows to hundreds. */
    AGE_PER_REST = 8,
    AGE_PER_SHORTEST_REST = 64,
    SHORTEST_STRETCH_NS = 100 * 1000 * 1000,
    MOST_ODD_STRETCHES = 3, /* in a row; a stall makes one */
};

/* Times in this file are on a clock that runs only while the program is busy. */
static struct {
    uint64_t now;
    uint64_t busy_ns, wall; /* when it was last read */
} age;

static struct {
    bool resting, scheduled;
    bool is_later;                /* than the first window */
    uint64_t count, time;         /* when it began */
    uint64_t end_count, end_time; /* of a rest, where the user has set the share */
    uint32_t earlier_period;      /* the longest in the window and rest before this one */
} phase;

/* When rests will have made up for all the windows so far, for all but the last, and for all but
 * the last two. A change may run up that much debt. */
static uint64_t paid_at[3];

/* A rest is cut into stretches of equal time, and each is compared with the first. */
static struct {
    uint64_t settled; /* operations in the window after its last new site */
    uint64_t stretch_ns;
    double pace, waiting;                /* nanoseconds for each operation */
    uint64_t count, busy_ns, waiting_ns; /* when this stretch began */
    unsigned stretches, odd;
} watch;

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Several threads are busy at once, but the run grows no older for that. */
static void read_age(uint64_t wall)
{
    uint64_t busy = kp_pattern.busy_ns - age.busy_ns, passed = larger(wall, age.wall) - age.wall;
    age.now += busy < passed ? busy : passed;
    age.busy_ns += busy;
    age.wall += passed;
}

void kp_windows_charge(uint64_t cost)
{
    paid_at[0] = larger(paid_at[0], age.now) + REST_PER_COST * cost;
}

static uint64_t window_length(void)
{
    uint64_t period = larger(kp_pattern.longest_period, phase.earlier_period);
    return larger(QUEUE_DEPTH + PERIODS_PER_WINDOW * period, SHORTEST_WINDOW);
}

static uint64_t operations_to_settle(void)
{
    return larger(kp_pattern.last_learned, phase.count) - phase.count;
}

/* New sites stop by the end of the first step, and its period shows by the end of the third. */
static uint64_t window_end(void)
{
    uint64_t least = phase.is_later ? window_length() : FIRST_WINDOW,
             settling = operations_to_settle();
    if (kp_settings()->regular_windows ||
        settling >= (phase.is_later ? LATEST_SETTLING : LATEST_FIRST_SETTLING))
        return phase.count + least;
    return phase.count + larger(least, settling + larger(2 * settling, window_length()));
}

static void begin_stretch(uint64_t count)
{
    watch.count = count;
    watch.busy_ns = age.busy_ns;
    watch.waiting_ns = kp_pattern.waiting_ns;
}

static void begin_rest(uint64_t count)
{
    uint64_t operations = larger(count - phase.count, 1), time = age.now - phase.time;
    unsigned percent = kp_settings()->timed_percent;
    phase.end_count = phase.end_time = UINT64_MAX;
    if (percent) {
        phase.end_count =
            count + (phase.is_later ? operations * (100 - percent) / percent : FIRST_SET_REST);
        phase.end_time = age.now + time * (100 - percent) / percent;
    }
    watch = (__typeof__(watch)){
        .settled = operations - operations_to_settle(),
        .stretch_ns = larger(time / operations * window_length(), SHORTEST_STRETCH_NS)};
    begin_stretch(count);
    kp_windows_charge(OPERATION_COST_NS * operations);
    phase.resting = phase.is_later = true;
    phase.time = age.now;
    kp_pattern.strangers = 0;
    kp_pattern.new_sites = kp_settings()->regular_windows ? KP_IGNORE_SITES : KP_COUNT_STRANGERS;
}

/* A host's own speed drifts by half, so the pace must change a lot. The device's speed does not
 * drift, and shows in the waiting. */
static void judge_stretch(uint64_t count)
{
    double operations = (double)larger(count - watch.count, 1);
    double pace = (double)(age.busy_ns - watch.busy_ns) / operations;
    double waiting = (double)(kp_pattern.waiting_ns - watch.waiting_ns) / operations;
    if (!watch.stretches++) {
        watch.pace = pace;
        watch.waiting = waiting;
    }
    bool odd =
        pace > 2 * watch.pace || 2 * pace < watch.pace || 8 * fabs(waiting - watch.waiting) > pace;
    watch.odd = odd ? watch.odd + 1 : 0;
    begin_stretch(count);
}

/* A step's period wavers by an eighth. */
static bool has_changed(void)
{
    return kp_pattern.strangers >= KP_MOST_STRANGERS || watch.odd >= MOST_ODD_STRETCHES ||
           window_length() > larger(watch.settled + watch.settled / 4, SHORTEST_WINDOW);
}

static void begin_window(void)
{
    phase.resting = false;
    phase.scheduled = kp_settings()->regular_windows || !has_changed();
    phase.earlier_period = atomic_exchange(&kp_pattern.longest_period, 0);
    paid_at[2] = paid_at[1];
    paid_at[1] = paid_at[0];
    kp_pattern.new_sites = KP_LEARN_SITES;
}

static bool is_rest_over(uint64_t count)
{
    if (age.busy_ns >= watch.busy_ns + watch.stretch_ns)
        judge_stretch(count);
    if (kp_settings()->regular_windows)
        return count >= phase.end_count || age.now >= phase.end_time;
    if (has_changed())
        return age.now >= larger(paid_at[2], phase.time + phase.time / AGE_PER_SHORTEST_REST);
    return age.now >= larger(paid_at[0], phase.time + phase.time / AGE_PER_REST);
}

bool kp_windows_timing(uint64_t now, bool timed)
{
    uint64_t count = kp_pattern.operations;
    read_age(now);
    if (!phase.resting && timed && count >= window_end())
        begin_rest(count);
    if (phase.resting && is_rest_over(count)) {
        begin_window();
        timed = false;
    }
    if (!phase.resting && !timed) {
        phase.count = count;
        phase.time = age.now;
    }
    kp_pattern.alarm = !phase.resting                   ? window_end()
                       : kp_settings()->regular_windows ? phase.end_count
                                                        : UINT64_MAX;
    kp_pattern.busy_alarm = phase.resting ? watch.busy_ns + watch.stretch_ns : UINT64_MAX;
    return !phase.resting;
}

bool kp_windows_scheduled(void)
{
    return phase.scheduled && !phase.resting;
}
