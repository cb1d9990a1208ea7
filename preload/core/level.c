#include "preload/core/level.h"

#include "cupti/activity.h"
#include "cupti/attachment.h"
#include "cupti/subscriber.h"
#include "preload/base/message.h"
#include "preload/core/gate.h"
#include "preload/core/session.h"
#include "preload/core/windows.h"
#include "preload/cuda/describe.h"
#include "preload/output/journal.h"
#include "preload/output/output.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

/* A switch needs the other threads out of the driver and, to attach or detach CUPTI, an idle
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
    NODE_COST_NS = 1000, /* what timing adds for each node of a graph */
};

KP_HOT_DATA _Atomic enum kp_level kp_level;
KP_HOT_DATA _Atomic uint64_t kp_level_due = UINT64_MAX;
KP_HOT_DATA _Atomic uint64_t kp_level_hope = UINT64_MAX;
KP_HOT_DATA _Atomic enum kp_mode kp_mode;

static atomic_bool paused_by_program, has_subscriber, stale;

/* Guards what follows it. */
static atomic_flag switching = ATOMIC_FLAG_INIT;
static uint64_t deadline = UINT64_MAX; /* set when recording first begins */
static bool lost_subscriber;           /* which begins a rest that has no end */
static uint64_t retry_at;
static enum kp_level last_wanted;
static unsigned failures; /* in a row */

static enum kp_level wanted_level(uint64_t now, uint64_t *until)
{
    const struct kp_settings *settings = kp_settings();
    if (now >= deadline) {
        kp_output_close_soon();
        return KP_LEVEL_PAUSED;
    }
    if (now < settings->start_time) {
        *until = settings->start_time;
        return KP_LEVEL_PAUSED;
    }
    if (!paused_by_program && settings->duration && deadline == UINT64_MAX)
        deadline = now + settings->duration;
    *until = deadline;
    if (paused_by_program)
        return KP_LEVEL_PAUSED;
    if (kp_mode == KP_MODE_HOST)
        return lost_subscriber ? KP_LEVEL_RESTING : KP_LEVEL_CALLS;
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
        .detached = lost_subscriber || (has_subscriber && kp_attachment == KP_DETACHED),
        .scheduled = level == KP_LEVEL_TIMED && kp_windows_scheduled(),
    };
    kp_journal_add(KP_RECORD_SWITCH, &record, 1);
}

static void lose_subscriber(const char *kind, const char *cause)
{
    has_subscriber = false;
    lost_subscriber = true;
    kp_mode = KP_MODE_HOST;
    kp_warn(kind, "no device times from %.2f s after the program's start to its end: %s",
            (double)(kp_now() - kp_settings()->load_time) / 1e9, cause);
}

/* Returns the level that CUPTI now allows. */
static enum kp_level switch_subscriber(enum kp_level wanted, uint64_t patience)
{
    stale = false;
    if (!has_subscriber || kp_subscriber_has_finished())
        return wanted;
    if (wanted >= KP_LEVEL_TIMED)
        kp_attachment_time(patience);
    else
        kp_attachment_rest(patience, wanted != KP_LEVEL_RESTING || failures > MOST_DOUBLINGS);
    if (kp_attachment == KP_FAILED) {
        lose_subscriber("no-device-times", kp_attachment_problem);
        return wanted == KP_LEVEL_PAUSED ? wanted : KP_LEVEL_RESTING;
    }
    if (kp_attachment == KP_TIMING)
        return wanted >= KP_LEVEL_TIMED ? wanted : KP_LEVEL_TIMED;
    return wanted >= KP_LEVEL_TIMED ? KP_LEVEL_RESTING : wanted;
}

void kp_level_refresh(void)
{
    stale = true;
    kp_level_due = 0;
}

void kp_level_add_subscriber(void)
{
    has_subscriber = true;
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
    record_switch(switch_subscriber(wanted_level(kp_now(), &until), 0), 0);
    kp_level_due = until;
}

static bool is_reached(enum kp_level wanted)
{
    return !stale && kp_level == wanted &&
           (wanted >= KP_LEVEL_TIMED || !has_subscriber || kp_subscriber_has_finished() ||
            !kp_attachment_lingers());
}

/* Under capture, CUPTI's calls and our own would spoil it. */
static bool close_gate(uint64_t patience)
{
    return kp_gate_close(kp_subscriber_is_flushing() ? LAST_PATIENCE_NS : patience) &&
           !kp_is_capture_open();
}

static void try_switch(enum kp_level wanted, uint64_t now, bool in_passing)
{
    uint64_t patience = in_passing ? PASSING_PATIENCE_NS
                        : kp_level == KP_LEVEL_PAUSED && wanted >= KP_LEVEL_TIMED
                            ? RESUMING_PATIENCE_NS
                        : failures < MOST_DOUBLINGS ? FIRST_PATIENCE_NS << failures
                                                    : LAST_PATIENCE_NS;
    enum kp_attachment before = kp_attachment;
    enum kp_level level =
        !has_subscriber || close_gate(patience) ? switch_subscriber(wanted, patience) : kp_level;
    /* A wait in vain is recorded as a switch too, which keeps it out of the steps. */
    if (!in_passing || level != kp_level || kp_attachment != before)
        record_switch(level, now);
    kp_gate_open();
    kp_record_own_time(now);

    uint64_t end = kp_now();
    if (is_reached(wanted)) {
        kp_windows_charge(end - now + NODE_COST_NS * kp_activity_take_node_count());
        return;
    }
    kp_level_hope = end + PASSING_BACK_OFF * (in_passing ? end - now : 0);
    if (!in_passing)
        retry_at = end + (uint64_t)BACK_OFF * ++failures * (end - now);
}

void kp_level_update_slow(void)
{
    if (kp_session_state != KP_RECORDING || (has_subscriber && kp_is_capture_open()) ||
        atomic_flag_test_and_set(&switching))
        return;
    int error = errno;
    /* Another thread may ask for an update meanwhile, by storing 0. That must not be lost. */
    uint64_t now = kp_now(), until = UINT64_MAX, unchanged = UINT64_MAX;
    kp_level_due = unchanged;
    enum kp_level wanted = wanted_level(now, &until);
    if (wanted != last_wanted)
        retry_at = failures = 0;
    last_wanted = wanted;
    if (!is_reached(wanted) && (now >= retry_at || !kp_level_hope))
        try_switch(wanted, now, now < retry_at);
    if (is_reached(wanted))
        kp_level_hope = UINT64_MAX;
    else if (retry_at < until)
        until = retry_at;
    atomic_compare_exchange_strong(&kp_level_due, &unchanged, until);
    atomic_flag_clear(&switching);
    errno = error;
}

void kp_level_pause(bool paused)
{
    paused_by_program = paused;
    kp_level_due = 0;
}

void kp_level_hand_over(void)
{
    if (kp_subscriber_problem() || kp_subscriber_has_finished())
        return;
    while (atomic_flag_test_and_set(&switching))
        sched_yield();
    uint64_t start = kp_now();
    if (!kp_subscriber_problem()) {
        kp_attachment_give_up(close_gate(RESUMING_PATIENCE_NS));
        if (has_subscriber && kp_session_state == KP_RECORDING) {
            lose_subscriber("second-profiler", kp_attachment_problem);
            record_switch(kp_level == KP_LEVEL_PAUSED ? KP_LEVEL_PAUSED : KP_LEVEL_RESTING, start);
            kp_record_own_time(start);
        }
        kp_gate_open();
    }
    atomic_flag_clear(&switching);
}
