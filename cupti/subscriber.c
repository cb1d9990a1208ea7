#include "cupti/subscriber.h"

#include "cupti/activity.h"
#include "cupti/attachment.h"
#include "cupti/library.h"
#include "cupti/rivals.h"
#include "preload/base/message.h"
#include "preload/base/worker.h"
#include "preload/core/gate.h"
#include "preload/core/recorder.h"
#include "preload/core/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FLUSH_PERIOD_NS = 400 * 1000 * 1000,
    EXIT_LIMIT_SECONDS = 5
};

static atomic_bool flushing, exiting;
static pid_t owner;

const char *kp_subscriber_problem(void)
{
    return owner && kp_attachment != KP_FAILED ? NULL : kp_attachment_problem;
}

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

bool kp_subscriber_is_flushing(void)
{
    return flushing;
}

static struct kp_worker flusher = {
    .name = "kprobe-flush", .period_ns = FLUSH_PERIOD_NS, .round = flush_round};

void kp_subscriber_flush(void)
{
    if (!kp_subscriber_has_finished())
        kp_worker_await(&flusher, EXIT_LIMIT_SECONDS);
}

/* An exit handler and not a destructor: by then the driver and CUPTI have shut down. */
void kp_subscriber_finish(void)
{
    if (owner == getpid() && !atomic_exchange(&exiting, true) &&
        !kp_worker_stop(&flusher, EXIT_LIMIT_SECONDS))
        kp_warn("flush-timeout", "CUPTI did not hand over its last records in time");
}

bool kp_subscriber_has_finished(void)
{
    return exiting || owner != getpid();
}

/* Timing begins now even if recording is to start later: it shows whether CUPTI works. */
static void subscribe(void)
{
    char *problem = kp_attachment_problem;
    if (kp_has_rival()) {
        strcpy(problem, "another profiler is using CUPTI");
    } else if (kp_cupti_load(problem, sizeof kp_attachment_problem)) {
        kp_attachment_start();
        if (kp_attachment == KP_TIMING && kp_worker_start(&flusher)) {
            owner = getpid();
            atexit(kp_subscriber_finish);
        } else if (kp_attachment == KP_TIMING) {
            kp_attachment_give_up(false);
            strcpy(problem, "no thread could be created");
        }
    }
}

KP_EXPORT int InitializeInjection(void);

int InitializeInjection(void)
{
    static atomic_flag called = ATOMIC_FLAG_INIT;
    if (!kp_session_wants_device_times() || atomic_flag_test_and_set(&called))
        return 1;
    int error = errno;
    bool intercepted = kp_local.busy;
    kp_local.busy = true;
    subscribe();
    /* If this cuInit escaped the shim, the rest will too, and only a callback can record them. */
    if (!intercepted && kp_subscriber_problem())
        kp_session_start(true);
    kp_local.busy = intercepted;
    errno = error;
    return 1;
}
