#include "preload/core/level.h"

#include "preload/base/clock.h"
#include "preload/core/gate.h"
#include "preload/core/session.h"
#include "preload/core/windows.h"
#include "preload/output/journal.h"
#include "preload/output/output.h"
#include "preload/stacks/sampler/sampler.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

/* A switch needs the other threads out of the driver and, to attach or detach the timer, an idle
 * device. Waiting for that costs little while the device is at work, but the device may be waiting
 * for us. So a wait has a limit, which doubles after each failure while the tries grow rarer. */
enum {
    FIRST_PATIENCE_NS = 16 * 1000 * 1000,
    MOST_DOUBLINGS = 3,
    LAST_PATIENCE_NS = FIRST_PATIENCE_NS << MOST_DOUBLINGS,
    BACK_OFF = 32,                             /* times the wait, for each failure so far */
    RESUMING_PATIENCE_NS = 1000 * 1000 * 1000, /* the program has asked for what follows */
    PASSING_PATIENCE_NS = 100 * 1000,          /* after a wait of the program's own */
    PASSING_BACK_OFF = 200,
    LONGEST_TURN_NS = 200 * 1000 * 1000, /* for which a window waits for one thread */
};

KP_HOT_DATA _Atomic enum kp_level kp_level;
KP_HOT_DATA _Atomic uint64_t kp_level_due = UINT64_MAX;
KP_HOT_DATA _Atomic uint64_t kp_level_hope = UINT64_MAX;
KP_HOT_DATA _Atomic uint32_t kp_level_awaited;
KP_HOT_DATA _Atomic enum kp_mode kp_mode;

static atomic_bool paused_by_program, in_block, stale;
static const struct kp_timer *_Atomic timer; /* if there is one, it is never taken away */

/* Guards what follows it. */
static atomic_flag switching = ATOMIC_FLAG_INIT;
static uint64_t deadline = UINT64_MAX; /* set when recording first begins */
static uint64_t retry_at;
static enum kp_level last_wanted;
static uint64_t wanted_since;
static uint32_t attacher; /* the thread that last attached the timer */
static unsigned failures; /* in a row */

static bool has_timer(void)
{
    return timer && *timer->state != KP_FAILED && !timer->has_finished();
}

static enum kp_level wanted_level(uint64_t now, uint64_t *until)
{
    const struct kp_settings *settings = kp_settings();
    if (now >= deadline) {
        kp_output_close_soon();
        return KP_LEVEL_PAUSED;
    }
    if (in_block && kp_mode != KP_MODE_HOST)
        return kp_mode == KP_MODE_FULL ? KP_LEVEL_NODES : KP_LEVEL_TIMED;
    if (in_block)
        return timer ? KP_LEVEL_RESTING : KP_LEVEL_CALLS;
    if (kp_is_late)
        return KP_LEVEL_PAUSED;
    if (now < settings->start_time) {
        *until = settings->start_time;
        return KP_LEVEL_PAUSED;
    }
    if (!paused_by_program && settings->duration && deadline == UINT64_MAX)
        deadline = now + settings->duration;
    *until = deadline;
    if (paused_by_program)
        return KP_LEVEL_PAUSED;
    if (kp_mode == KP_MODE_HOST) /* with a timer that has failed, this is a rest with no end */
        return timer ? KP_LEVEL_RESTING : KP_LEVEL_CALLS;
    if (kp_mode == KP_MODE_FULL)
        return KP_LEVEL_NODES;
    return kp_windows_timing(now, kp_device_timing_on()) ? KP_LEVEL_TIMED : KP_LEVEL_RESTING;
}

/* A start of 0 dates the switch from before the first call, which it took nothing from. */
static void record_switch(enum kp_level level, uint64_t start)
{
    kp_level = level;
    struct kp_switch_record record = {
        .start = start ? start : kp_settings()->load_time,
        .duration = start ? kp_now() - start : 0,
        .thread = (uint32_t)gettid(),
        .level = level,
        .detached = timer && (*timer->state == KP_DETACHED || *timer->state == KP_FAILED),
        .scheduled = level == KP_LEVEL_TIMED && kp_windows_scheduled(),
    };
    kp_journal_add(KP_RECORD_SWITCH, &record, 1);
    kp_sampler_wake();
}

static void lose_timer(const char *kind)
{
    kp_mode = KP_MODE_HOST;
    kp_warn(kind, "no device times from %.2f s after the program's start to its end: %s",
            (double)(kp_now() - kp_settings()->load_time) / 1e9, timer->problem);
}

/* Returns the level that the timer now allows. */
static enum kp_level switch_timer(enum kp_level wanted, uint64_t patience)
{
    stale = false;
    if (!has_timer())
        return wanted;
    if (wanted >= KP_LEVEL_TIMED)
        timer->time(patience);
    else
        timer->rest(patience, wanted != KP_LEVEL_RESTING || failures > MOST_DOUBLINGS);
    if (*timer->state == KP_FAILED) {
        lose_timer("no-device-times");
        return wanted == KP_LEVEL_PAUSED ? wanted : KP_LEVEL_RESTING;
    }
    if (*timer->state == KP_TIMING)
        return wanted >= KP_LEVEL_TIMED ? wanted : KP_LEVEL_TIMED;
    return wanted >= KP_LEVEL_TIMED ? KP_LEVEL_RESTING : wanted;
}

void kp_level_refresh(void)
{
    stale = true;
    kp_level_due = 0;
}

void kp_level_add_timer(const struct kp_timer *added)
{
    timer = added;
    kp_level_refresh();
}

void kp_level_end_timing(void)
{
    kp_mode = KP_MODE_HOST;
    kp_level_due = 0;
}

void kp_level_start(void)
{
    paused_by_program = kp_settings()->wait_for_program;
    uint64_t until = UINT64_MAX;
    record_switch(switch_timer(wanted_level(kp_now(), &until), 0), 0);
    kp_level_due = until;
}

static bool is_reached(enum kp_level wanted)
{
    return !stale && kp_level == wanted &&
           (wanted >= KP_LEVEL_TIMED || !has_timer() || !timer->lingers());
}

static bool close_gate(uint64_t patience)
{
    return kp_gate_close(timer->is_flushing() ? LAST_PATIENCE_NS : patience) &&
           !timer->is_held_up();
}

static void try_switch(enum kp_level wanted, uint64_t now, bool in_passing)
{
    uint64_t patience = in_passing ? PASSING_PATIENCE_NS
                        : kp_level == KP_LEVEL_PAUSED && wanted >= KP_LEVEL_TIMED
                            ? RESUMING_PATIENCE_NS
                        : failures < MOST_DOUBLINGS ? FIRST_PATIENCE_NS << failures
                                                    : LAST_PATIENCE_NS;
    enum kp_timer_state before = timer ? *timer->state : KP_FAILED;
    enum kp_level level =
        !has_timer() || close_gate(patience) ? switch_timer(wanted, patience) : kp_level;
    /* A wait in vain is recorded as a switch too, which keeps it out of the steps. */
    if (!in_passing || level != kp_level || (timer && *timer->state != before))
        record_switch(level, now);
    kp_gate_open();
    kp_record_own_time(now);
    if (before == KP_DETACHED && *timer->state == KP_TIMING)
        attacher = kp_local.id;

    uint64_t end = kp_now();
    if (is_reached(wanted)) {
        kp_windows_charge(end - now + (timer ? timer->take_extra_cost() : 0));
        return;
    }
    kp_level_hope = end + PASSING_BACK_OFF * (in_passing ? end - now : 0);
    if (!in_passing)
        retry_at = end + (uint64_t)BACK_OFF * ++failures * (end - now);
}

/* CUPTI takes 12 MiB from the malloc arena of the thread that attaches it, and glibc keeps those
 * pages afterwards. So the same thread does it each time, if it comes soon. */
static bool is_left_to_another(enum kp_level wanted, uint64_t now)
{
    return wanted == KP_LEVEL_TIMED && kp_level == KP_LEVEL_RESTING && kp_level_is_timer_away() &&
           attacher && attacher != kp_local.id && now < wanted_since + LONGEST_TURN_NS;
}

void kp_level_update_slow(void)
{
    if (kp_session_state != KP_RECORDING || (has_timer() && timer->is_held_up()) ||
        atomic_flag_test_and_set(&switching))
        return;
    int error = errno;
    /* Another thread may ask for an update meanwhile, by storing 0. That must not be lost. */
    uint64_t now = kp_now(), until = UINT64_MAX, unchanged = UINT64_MAX;
    kp_level_due = unchanged;
    enum kp_level wanted = wanted_level(now, &until);
    if (wanted != last_wanted) {
        retry_at = failures = 0;
        wanted_since = now;
    }
    last_wanted = wanted;
    kp_level_awaited = is_left_to_another(wanted, now) ? attacher : 0;
    if (!is_reached(wanted) && !kp_level_awaited && (now >= retry_at || !kp_level_hope))
        try_switch(wanted, now, now < retry_at);
    uint64_t next_try = kp_level_awaited ? wanted_since + LONGEST_TURN_NS : retry_at;
    if (is_reached(wanted))
        kp_level_hope = UINT64_MAX;
    else if (next_try < until)
        until = next_try;
    atomic_compare_exchange_strong(&kp_level_due, &unchanged, until);
    atomic_flag_clear(&switching);
    errno = error;
}

void kp_level_pause(bool paused)
{
    paused_by_program = paused;
    kp_level_due = 0;
}

void kp_level_count_launches(uint64_t launches)
{
    if (timer)
        timer->count_launches(launches);
}

void kp_level_set_block(bool is_open)
{
    in_block = is_open;
    kp_level_due = 0;
    kp_level_update_slow();
}

void kp_level_lock(void)
{
    while (atomic_flag_test_and_set(&switching))
        sched_yield();
}

void kp_level_unlock(void)
{
    atomic_flag_clear(&switching);
}

void kp_level_hand_over(const struct kp_timer *wanted)
{
    kp_level_lock();
    uint64_t start = kp_now();
    if (*wanted->state != KP_FAILED) {
        wanted->give_up(kp_gate_close(RESUMING_PATIENCE_NS) && !wanted->is_held_up());
        if (wanted == timer && kp_session_state == KP_RECORDING) {
            lose_timer("second-profiler");
            record_switch(kp_level == KP_LEVEL_PAUSED ? KP_LEVEL_PAUSED : KP_LEVEL_RESTING, start);
            kp_record_own_time(start);
        }
        kp_gate_open();
    }
    kp_level_unlock();
}

bool kp_level_is_timer_away(void)
{
    return timer && *timer->state == KP_DETACHED;
}

bool kp_level_has_timer_attached(void)
{
    return has_timer() && *timer->state != KP_DETACHED;
}
