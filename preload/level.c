#include "preload/level.h"

#include "cupti/graphs.h"
#include "cupti/subscriber.h"
#include "preload/describe.h"
#include "preload/gate.h"
#include "preload/journal.h"
#include "preload/message.h"
#include "preload/output.h"
#include "preload/session.h"
#include "preload/windows.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

enum {
    FIRST_PATIENCE_NS = 2 * 1000 * 1000,
    LAST_PATIENCE_NS = 128 * 1000 * 1000,
    BACK_OFF = 32, /* times the wait that was in vain */
};

KP_HOT_DATA _Atomic enum kp_level kp_level;
KP_HOT_DATA _Atomic uint64_t kp_level_due = UINT64_MAX;
KP_HOT_DATA _Atomic enum kp_mode kp_mode;

static atomic_bool paused_by_program, has_subscriber, stale;
static _Atomic enum kp_level replay_level; /* 0 but during a replay that needs one */

/* Guards what follows it. */
static atomic_flag switching = ATOMIC_FLAG_INIT;
static uint64_t deadline = UINT64_MAX; /* set when recording first begins */
static uint64_t patience = FIRST_PATIENCE_NS, retry_at;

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
        return KP_LEVEL_CALLS;
    if (kp_mode == KP_MODE_FULL)
        return KP_LEVEL_NODES;
    if (replay_level)
        return replay_level;
    if (!kp_windows_timing(now, has_subscriber && kp_subscriber_rests_lightly(), until))
        return KP_LEVEL_GRAPHS;
    return kp_graph_timing == KP_GRAPHS_NEVER_WHOLE ? KP_LEVEL_NODES : KP_LEVEL_TIMED;
}

/* A start of 0 dates the switch from before the first call, which it took nothing from. */
static void switch_to(enum kp_level level, uint64_t start)
{
    stale = false;
    if (has_subscriber && !kp_subscriber_switch(level)) {
        has_subscriber = false;
        kp_mode = KP_MODE_HOST;
        level = level == KP_LEVEL_PAUSED ? level : KP_LEVEL_CALLS;
        kp_warn("no-device-times", "recording host calls only from here on: %s",
                kp_subscriber_problem());
    }
    kp_level = level;
    if (kp_graphs_discarding())
        level = KP_LEVEL_CALLS;
    struct kp_switch_record record = {kp_settings()->load_time, 0, (uint32_t)gettid(), level};
    if (start) {
        record.start = start;
        record.duration = kp_now() - start;
    }
    kp_journal_add(KP_RECORD_SWITCH, &record, 1);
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
    switch_to(wanted_level(kp_now(), &until), 0);
    kp_level_due = until;
}

static bool try_switch(enum kp_level level, uint64_t now)
{
    bool alone =
        !has_subscriber || kp_gate_close(kp_subscriber_is_flushing() ? LAST_PATIENCE_NS : patience);
    /* Under capture CUPTI might make a call that spoils it. */
    bool safe = alone && !(has_subscriber && kp_is_capture_open());
    if (safe)
        switch_to(level, now);
    kp_gate_open();
    kp_record_own_time(now);
    retry_at = alone ? 0 : kp_now() + BACK_OFF * patience;
    patience = alone ? FIRST_PATIENCE_NS : patience < LAST_PATIENCE_NS ? 2 * patience : patience;
    return safe;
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
    enum kp_level level = wanted_level(now, &until);
    if ((stale || level != kp_level) && !(now >= retry_at && try_switch(level, now)))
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

void kp_level_before_making_graph(void)
{
    if (kp_session_state != KP_RECORDING || !has_subscriber)
        return;
    kp_graphs_expect();
    /* Another thread may be making the switch, and a capture begun here would hold it up. */
    for (uint64_t end = kp_clock(CLOCK_MONOTONIC_RAW) + LAST_PATIENCE_NS;
         kp_graph_timing == KP_GRAPHS_EXPECTED && !kp_is_capture_open() &&
         kp_clock(CLOCK_MONOTONIC_RAW) < end;
         sched_yield())
        kp_level_update_slow();
}

bool kp_level_before_replay(uint64_t graph)
{
    enum kp_level none = 0;
    if (kp_session_state != KP_RECORDING || kp_mode != KP_MODE_AUTO)
        return false;
    enum kp_level wanted = kp_graphs_plan_replay(graph);
    if (!wanted || !atomic_compare_exchange_strong(&replay_level, &none, wanted))
        return false;
    kp_level_update_slow();
    return true;
}

void kp_level_after_replay(uint64_t graph)
{
    kp_graphs_note_replay(graph, kp_level);
    replay_level = 0;
    kp_level_due = 0;
}
