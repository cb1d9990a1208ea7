#include "cupti/subscriber.h"

#include "cupti/activity.h"
#include "cupti/attachment.h"
#include "cupti/blocks.h"
#include "cupti/leak.h"
#include "cupti/library.h"
#include "cupti/rivals.h"
#include "preload/base/worker.h"
#include "preload/core/gate.h"
#include "preload/core/level.h"
#include "preload/core/recorder.h"
#include "preload/core/session.h"
#include "preload/cuda/describe.h"
#include "preload/output/journal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FLUSH_PERIOD_NS = 400 * 1000 * 1000,
    EXIT_LIMIT_SECONDS = 5
};

static atomic_bool flushing, exiting, has_rival;
static bool injected; /* the driver is told to start us */
static pid_t owner;

/* A forced flush also hands over the records of unfinished work, which then never get their
 * times. So only the last one is forced. */
static void flush_round(bool last)
{
    if (kp_session_state != KP_RECORDING)
        return;
    flushing = true;
    kp_gate_enter();
    /* Any call would attach it again. */
    if (kp_is_attached())
        kp_activity_flush(last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    kp_gate_leave();
    flushing = false;
}

static bool is_flushing(void)
{
    return flushing;
}

static struct kp_worker flusher = {
    .name = "kprobe-flush", .period_ns = FLUSH_PERIOD_NS, .round = flush_round};

/* An exit handler and not a destructor: by then the driver and CUPTI have shut down. */
static void finish(void)
{
    if (owner == getpid() && !atomic_exchange(&exiting, true) &&
        !kp_worker_stop(&flusher, EXIT_LIMIT_SECONDS))
        kp_warn("flush-timeout", "CUPTI did not hand over its last records in time");
}

static bool has_finished(void)
{
    return exiting || owner != getpid();
}

static void collect(bool last)
{
    if (last)
        finish();
    else if (!has_finished())
        kp_worker_await(&flusher, EXIT_LIMIT_SECONDS);
}

static const struct kp_timer timer = {
    .state = &kp_attachment,
    .problem = kp_attachment_problem,
    .time = kp_attachment_time,
    .rest = kp_attachment_rest,
    .give_up = kp_attachment_give_up,
    .take_extra_cost = kp_activity_take_node_cost,
    .lingers = kp_attachment_lingers,
    .is_held_up = kp_is_capture_open, /* CUPTI's calls and our own would spoil it */
    .is_flushing = is_flushing,
    .has_finished = has_finished,
    .count_launches = kp_leak_count,
};

void kp_subscriber_make_way(void)
{
    has_rival = true;
    if (!has_finished())
        kp_level_hand_over(&timer);
}

/* Timing begins now even if recording is to start later: it shows whether CUPTI works. */
void kp_subscriber_start(void)
{
    char *problem = kp_attachment_problem;
    if (has_rival) {
        snprintf(problem, sizeof kp_attachment_problem, "another profiler is using CUPTI");
    } else if (owner) {
        kp_attachment_start();
    } else if (kp_cupti_load(problem, sizeof kp_attachment_problem)) {
        kp_attachment_start();
        if (kp_attachment == KP_TIMING && kp_worker_start(&flusher)) {
            owner = getpid();
            atexit(finish);
        } else if (kp_attachment == KP_TIMING) {
            kp_attachment_give_up(false);
            snprintf(problem, sizeof kp_attachment_problem, "no thread could be created");
        }
    }
}

KP_EXPORT int InitializeInjection(void);

int InitializeInjection(void)
{
    static atomic_flag called = ATOMIC_FLAG_INIT;
    kp_session_prepare();
    if (!(injected || kp_late_awaits_driver) || atomic_flag_test_and_set(&called))
        return 1;
    int error = errno;
    bool intercepted = kp_local.busy;
    kp_local.busy = true;
    if (kp_is_late)
        kp_late_attach();
    else
        kp_subscriber_start();
    /* If this cuInit escaped the shim, the rest will too, and only a callback can record them. */
    if (!intercepted && !owner && !kp_is_late)
        kp_session_start(KP_API_CUDA);
    kp_local.busy = intercepted;
    errno = error;
    return 1;
}

static void prepare(const char *library)
{
    if (kp_settings()->mode != KP_MODE_HOST)
        injected = kp_claim_variable("CUDA_INJECTION64_PATH", library);
}

/* The driver starts the subscriber inside cuInit, so by now it is running or never will be. */
static void start(void)
{
    if (kp_mode == KP_MODE_HOST || kp_is_late)
        return;
    if (owner && kp_attachment != KP_FAILED) {
        kp_level_add_timer(&timer);
        return;
    }
    kp_warn("no-device-times", "recording host calls only: %s",
            injected ? kp_attachment_problem : "another tool has set CUDA_INJECTION64_PATH");
    kp_level_end_timing();
    kp_journal_property("mode", "%s", kp_mode_names[KP_MODE_HOST]);
}

struct kp_backend kp_cupti_backend = {
    .api = KP_API_CUDA,
    .prepare = prepare,
    .start = start,
    .collect = collect,
    .begin_block = kp_cupti_begin_block,
    .end_block = kp_cupti_end_block,
    .exports = kp_rivals_exports,
    .has_next = kp_rivals_has_next,
    .wrap = kp_rivals_wrap,
    .rebind = kp_rivals_rebind,
};
