#include "cupti/attachment.h"

#include "cupti/activity.h"
#include "cupti/callbacks.h"
#include "cupti/migrations.h"
#include "preload/core/gate.h"
#include "preload/core/recorder.h"
#include "preload/cuda/contexts.h"
#include "preload/cuda/describe.h"
#include "preload/cuda/driver.h"

#include <stdio.h>

enum {
    FIRST_DETACHABLE_VERSION = 24, /* 12.6; before it, attaching again crashes with graphs */
    /* With records of copies between devices, a flush can make a graph's launch fail. That was
     * seen with CUPTI 13.0 and not with 13.5. */
    FIRST_PEER_COPY_VERSION = 130500,
};

/* The other profiler's own start would wait for the device without any limit. */
static const uint64_t hand_over_patience_ns = 10ULL * 1000 * 1000 * 1000;

_Atomic enum kp_timer_state kp_attachment;
char kp_attachment_problem[512] = "the driver did not start the subscriber; the program may have "
                                  "changed CUDA_INJECTION64_PATH";

static CUpti_SubscriberHandle handle;
static atomic_bool pinned, given_up, has_been_attached;

void kp_attachment_pin(void)
{
    pinned = true;
}

bool kp_is_attached(void)
{
    enum kp_timer_state state = kp_attachment;
    return state == KP_RESTING || state == KP_TIMING;
}

static bool succeeded(CUptiResult result, const char *step)
{
    if (result == CUPTI_SUCCESS)
        return true;
    const char *name = "an unknown error";
    kp_cupti.cuptiGetResultString(result, &name);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        snprintf(kp_attachment_problem, sizeof kp_attachment_problem,
                 "another profiler is using CUPTI");
    else
        snprintf(kp_attachment_problem, sizeof kp_attachment_problem, "CUPTI could not %s: %s",
                 step, name);
    return false;
}

/* CUPTI 13 keeps a clock even when it is detached. Its own is the real-time one. */
static uint64_t tell_time(void)
{
    return kp_clock(given_up ? CLOCK_REALTIME : CLOCK_MONOTONIC);
}

/* Returns the first error, but goes through every kind. */
static CUptiResult switch_records(bool timing)
{
    static const CUpti_ActivityKind kinds[] = {
        CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, /* plain KERNEL would run kernels one at a time */
        CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_OVERHEAD,
        CUPTI_ACTIVITY_KIND_MEMCPY2};
    size_t count = sizeof kinds / sizeof *kinds - (kp_cupti.version < FIRST_PEER_COPY_VERSION);
    kp_migrations_switch(timing);
    CUptiResult first = kp_callbacks_switch(handle, timing);
    for (size_t i = 0; i < count; i++) {
        CUptiResult result = timing ? kp_cupti.cuptiActivityEnable(kinds[i])
                                    : kp_cupti.cuptiActivityDisable(kinds[i]);
        first = first ? first : result;
    }
    return first;
}

static void unsubscribe(void)
{
    kp_cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
    kp_cupti.cuptiUnsubscribe(handle);
    kp_attachment = KP_FAILED;
}

static void withdraw(void)
{
    switch_records(false);
    if (kp_is_attached())
        kp_activity_flush(0);
    unsubscribe();
}

static void turn(bool timing)
{
    pinned |= !timing && kp_has_graphs;
    if (succeeded(switch_records(timing), timing ? "time the device" : "stop timing the device"))
        kp_attachment = timing ? KP_TIMING : KP_RESTING;
    else
        withdraw();
}

static void start_timing(void)
{
    /* Calls that began before there were callbacks are not held at the gate. */
    if (kp_is_late)
        nanosleep(&(struct timespec){.tv_nsec = KP_LATE_GRACE_NS}, NULL);
    turn(true);
    /* With no buffers yet or any more, CUPTI has dropped a record of its own overhead. */
    size_t dropped;
    if (kp_attachment == KP_TIMING && (kp_is_late || has_been_attached))
        kp_cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped);
    has_been_attached = true;
}

void kp_attachment_start(void)
{
    if (!pinned)
        kp_activity_reset_buffers();
    given_up = false;
    /* Subscribing comes first: if another profiler has CUPTI, its set-up must stay untouched. */
    if (!succeeded(kp_cupti.cuptiSubscribe(&handle, kp_callback, NULL), "subscribe"))
        kp_attachment = KP_FAILED;
    else if (succeeded(kp_cupti.cuptiActivityRegisterTimestampCallback(tell_time),
                       "use our clock") &&
             succeeded(kp_cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM),
                       "use system thread ids") &&
             succeeded(
                 kp_cupti.cuptiActivityRegisterCallbacks(kp_activity_provide, kp_activity_take),
                 "take our buffers") &&
             succeeded(kp_callbacks_enable(handle), "enable callbacks"))
        start_timing();
    else
        withdraw();
}

void kp_attachment_time(uint64_t patience)
{
    if (kp_attachment == KP_RESTING) {
        given_up = false;
        turn(true);
    } else if (kp_attachment == KP_TIMING) {
        kp_migrations_switch(true);
    } else if (kp_attachment == KP_DETACHED && kp_contexts_fall_idle(patience)) {
        kp_attachment_start();
    }
}

/* Others have seen it crash with several devices. */
static bool may_detach(void)
{
    pinned = pinned || kp_cupti.version < FIRST_DETACHABLE_VERSION ||
             !kp_contexts_can_be_watched() || kp_contexts_count() > 1;
    return !pinned;
}

static bool detach(uint64_t patience)
{
    if (!may_detach() || !kp_contexts_fall_idle(patience))
        return false;
    kp_migrations_switch(false);
    kp_activity_flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (!kp_callbacks_finalize()) {
        pinned = true;
        return false;
    }
    kp_attachment = KP_DETACHED;
    return true;
}

void kp_attachment_rest(uint64_t patience, bool at_once)
{
    if (!kp_is_attached() || detach(patience) || (kp_has_graphs && !pinned && !at_once))
        return;
    /* A graph's later launches write over the times of its last timed one. */
    if (kp_has_graphs && kp_attachment == KP_TIMING && kp_contexts_fall_idle(pinned ? patience : 0))
        kp_activity_flush(0);
    turn(false);
}

bool kp_attachment_lingers(void)
{
    return kp_is_attached() && !pinned;
}

/* A thread that is inside a callback must get to its end, or it would stay marked busy. */
void kp_attachment_leave(bool may_finalize)
{
    pinned |= !may_finalize;
    if (may_detach())
        kp_migrations_switch(false);
    else
        switch_records(false);
    kp_activity_flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    kp_attachment = KP_DETACHED;
    kp_gate_open();
    kp_callbacks_listen(false);
    given_up = true;
    if (!pinned && !kp_callbacks_are_open() && kp_callbacks_finalize())
        return;
    if (!atomic_exchange(&pinned, true))
        switch_records(false);
    if (kp_callbacks_are_open()) /* it stays subscribed, and does nothing */
        kp_attachment = KP_RESTING;
    else
        unsubscribe();
}

void kp_attachment_give_up(bool may_wait)
{
    if (kp_is_attached() && !(may_wait && detach(hand_over_patience_ns)))
        withdraw();
    snprintf(kp_attachment_problem, sizeof kp_attachment_problem,
             "the program started another profiler, and CUPTI serves only one");
    kp_attachment = KP_FAILED;
    given_up = true;
}
