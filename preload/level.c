#include "preload/level.h"

#include "cupti/subscriber.h"
#include "preload/describe.h"
#include "preload/journal.h"
#include "preload/message.h"
#include "preload/output.h"
#include "preload/session.h"
#include "preload/windows.h"

#include <errno.h>
#include <unistd.h>

_Atomic enum kp_level kp_level;
_Atomic uint64_t kp_level_due = UINT64_MAX;
_Atomic enum kp_mode kp_mode;

static atomic_bool paused_by_program, has_subscriber, subscriber_is_new;
static _Atomic int open_graphs;

/* Guards what follows it. */
static atomic_flag switching = ATOMIC_FLAG_INIT;
static uint64_t deadline = UINT64_MAX; /* set when recording first begins */

enum kp_level kp_first_level(enum kp_mode mode)
{
    return mode == KP_MODE_HOST   ? KP_LEVEL_CALLS
           : mode == KP_MODE_FULL ? KP_LEVEL_NODES
                                  : KP_LEVEL_TIMED;
}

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
    bool timing = kp_windows_timing(now, until);
    return open_graphs ? KP_LEVEL_NODES : timing ? KP_LEVEL_TIMED : KP_LEVEL_GRAPHS;
}

/* A start of 0 dates the switch from before the first call, which it took nothing from. */
static void switch_to(enum kp_level level, uint64_t start)
{
    if (has_subscriber && !kp_subscriber_switch(level)) {
        has_subscriber = false;
        kp_mode = KP_MODE_HOST;
        level = level == KP_LEVEL_PAUSED ? level : KP_LEVEL_CALLS;
        kp_warn("no-device-times", "recording host calls only from here on: %s",
                kp_subscriber_problem());
    }
    kp_level = level;
    struct kp_switch_record record = {kp_settings()->load_time, 0, (uint32_t)gettid(), level};
    if (start) {
        record.start = start;
        record.duration = kp_now() - start;
        kp_journal_add(
            KP_RECORD_OVERHEAD,
            &(struct kp_overhead_record){start, record.duration, record.thread, KP_OVERHEAD_PROBE},
            1);
    }
    kp_journal_add(KP_RECORD_SWITCH, &record, 1);
}

void kp_level_add_subscriber(void)
{
    has_subscriber = subscriber_is_new = true;
    kp_level_due = 0;
}

void kp_level_end_timing(void)
{
    kp_mode = KP_MODE_HOST;
    kp_level_due = 0;
}

void kp_level_start(void)
{
    subscriber_is_new = false;
    paused_by_program = kp_settings()->wait_for_program;
    uint64_t until = UINT64_MAX;
    switch_to(wanted_level(kp_now(), &until), 0);
    kp_level_due = until;
}

void kp_level_update_slow(void)
{
    /* Under capture CUPTI might make a call that spoils it. */
    if (kp_session_state != KP_RECORDING || (has_subscriber && kp_is_capture_open()) ||
        atomic_flag_test_and_set(&switching))
        return;
    int error = errno;
    /* Another thread may ask for an update meanwhile, by storing 0. That must not be lost. */
    uint64_t now = kp_now(), until = UINT64_MAX, unchanged = UINT64_MAX;
    kp_level_due = unchanged;
    enum kp_level level = wanted_level(now, &until);
    if (atomic_exchange(&subscriber_is_new, false) || level != kp_level)
        switch_to(level, now);
    atomic_compare_exchange_strong(&kp_level_due, &unchanged, until);
    atomic_flag_clear(&switching);
    errno = error;
}

void kp_level_pause(bool paused)
{
    paused_by_program = paused;
    kp_level_due = 0;
}

bool kp_level_open_graph(uint64_t graph)
{
    if (kp_session_state != KP_RECORDING || kp_mode != KP_MODE_AUTO || kp_level < KP_LEVEL_GRAPHS ||
        kp_is_capture_open() || !kp_windows_open_graph(graph))
        return false;
    open_graphs++;
    kp_level_update_slow();
    return true;
}

void kp_level_close_graph(void)
{
    open_graphs--;
    kp_level_due = 0;
}
