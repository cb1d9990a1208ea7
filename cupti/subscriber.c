#include "cupti/subscriber.h"

#include "cupti/activity.h"
#include "cupti/callbacks.h"
#include "cupti/library.h"
#include "preload/message.h"
#include "preload/recorder.h"
#include "preload/session.h"
#include "preload/worker.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    FLUSH_PERIOD_NS = 400 * 1000 * 1000,
    EXIT_LIMIT_SECONDS = 5
};

static const CUpti_ActivityKind wanted_kinds[] = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, /* plain KERNEL would run kernels one at a time */
    CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMCPY2,
    CUPTI_ACTIVITY_KIND_MEMSET,
    CUPTI_ACTIVITY_KIND_OVERHEAD,
};
enum {
    WANTED_KINDS = sizeof wanted_kinds / sizeof *wanted_kinds
};

static char problem[512] = "the driver did not start the subscriber; the program may have changed "
                           "CUDA_INJECTION64_PATH";
static pid_t owner;

const char *kp_subscriber_problem(void)
{
    return *problem ? problem : NULL;
}

/* A forced flush also hands over the records of unfinished work, which then never get their
 * times. So only the last one is forced. */
static void flush_round(bool last)
{
    if (kp_session_state == KP_RECORDING)
        kp_cupti.cuptiActivityFlushAll(last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
}

static struct kp_worker flusher = {
    .name = "kprobe-flush", .period_ns = FLUSH_PERIOD_NS, .round = flush_round};

/* An exit handler and not a destructor: by then the driver and CUPTI have shut down. */
static void flush_at_exit(void)
{
    if (owner == getpid() && !kp_worker_stop(&flusher, EXIT_LIMIT_SECONDS))
        kp_warn("flush-timeout", "CUPTI did not hand over its last records in time");
}

static bool succeeded(CUptiResult result, const char *step)
{
    if (result == CUPTI_SUCCESS)
        return true;
    const char *name = "an unknown error";
    kp_cupti.cuptiGetResultString(result, &name);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        snprintf(problem, sizeof problem, "another profiler is using CUPTI");
    else
        snprintf(problem, sizeof problem, "CUPTI could not %s: %s", step, name);
    return false;
}

static bool configure(CUpti_SubscriberHandle subscriber)
{
    if (!succeeded(kp_cupti.cuptiActivityRegisterTimestampCallback(kp_now), "use our clock") ||
        !succeeded(kp_cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM),
                   "use system thread ids") ||
        !succeeded(kp_cupti.cuptiActivityRegisterCallbacks(kp_activity_provide, kp_activity_take),
                   "take our buffers") ||
        !succeeded(kp_callbacks_enable(subscriber), "enable callbacks"))
        return false;

    int enabled = 0;
    while (enabled < WANTED_KINDS &&
           succeeded(kp_cupti.cuptiActivityEnable(wanted_kinds[enabled]), "time the device"))
        enabled++;
    if (enabled == WANTED_KINDS && kp_worker_start(&flusher))
        return true;
    if (enabled == WANTED_KINDS)
        snprintf(problem, sizeof problem, "no thread could be created");
    while (enabled--)
        kp_cupti.cuptiActivityDisable(wanted_kinds[enabled]);
    return false;
}

static void subscribe(void)
{
    /* Subscribing comes first: if another profiler has CUPTI, its set-up must stay untouched. */
    CUpti_SubscriberHandle subscriber;
    if (!kp_cupti_load(problem, sizeof problem) ||
        !succeeded(kp_cupti.cuptiSubscribe(&subscriber, kp_callback, NULL), "subscribe"))
        return;
    if (!configure(subscriber)) {
        kp_cupti.cuptiUnsubscribe(subscriber);
        return;
    }
    *problem = 0;
    owner = getpid();
    atexit(flush_at_exit);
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
        kp_session_start();
    kp_local.busy = intercepted;
    errno = error;
    return 1;
}
