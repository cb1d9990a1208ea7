#include "cupti/subscriber.h"

#include "cupti/activity.h"
#include "cupti/callbacks.h"
#include "cupti/graphs.h"
#include "cupti/library.h"
#include "preload/deepbind.h"
#include "preload/gate.h"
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

/* Each kind of record, and the first level that takes it. The last has rules of its own. */
static const struct {
    CUpti_ActivityKind kind;
    enum kp_level lowest;
} kinds[] = {
    /* Plain KERNEL would run kernels one at a time. */
    {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, KP_LEVEL_TIMED},
    {CUPTI_ACTIVITY_KIND_MEMCPY, KP_LEVEL_TIMED},
    {CUPTI_ACTIVITY_KIND_MEMCPY2, KP_LEVEL_TIMED},
    {CUPTI_ACTIVITY_KIND_MEMSET, KP_LEVEL_TIMED},
    {CUPTI_ACTIVITY_KIND_OVERHEAD, KP_LEVEL_GRAPHS},
    {CUPTI_ACTIVITY_KIND_GRAPH_TRACE, KP_LEVEL_PAUSED},
};
enum {
    KINDS = sizeof kinds / sizeof *kinds
};

static CUpti_SubscriberHandle handle;
static bool enabled[KINDS], enabled_late;
static atomic_bool flushing;
static atomic_bool exiting; /* CUPTI may have shut down */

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
    if (kp_session_state != KP_RECORDING)
        return;
    flushing = true;
    kp_gate_enter();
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

/* An exit handler and not a destructor: by then the driver and CUPTI have shut down. */
void kp_subscriber_finish(void)
{
    if (owner == getpid() && !atomic_exchange(&exiting, true) &&
        !kp_worker_stop(&flusher, EXIT_LIMIT_SECONDS))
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

/* With records of copies between devices, a flush can make a graph's launch fail. That was seen
 * with CUPTI 13.0 and not with 13.5. */
static bool may_time_peer_copies(void)
{
    return kp_cupti.version >= 130500;
}

static bool is_wanted(int index, enum kp_level level)
{
    if (kinds[index].kind == CUPTI_ACTIVITY_KIND_MEMCPY2 && !may_time_peer_copies())
        return false;
    if (kinds[index].kind != CUPTI_ACTIVITY_KIND_GRAPH_TRACE)
        return level >= kinds[index].lowest;
    return (kp_graph_timing == KP_GRAPHS_EXPECTED || kp_graph_timing == KP_GRAPHS_WHOLE) &&
           level != KP_LEVEL_NODES && level != KP_LEVEL_CALLS;
}

bool kp_subscriber_switch(enum kp_level level)
{
    if (exiting)
        return true;
    bool good =
        succeeded(kp_callbacks_switch(handle, level != KP_LEVEL_GRAPHS && level != KP_LEVEL_PAUSED),
                  "enable callbacks");
    for (int i = 0; i < KINDS && good; i++) {
        bool wanted = is_wanted(i, level);
        if (wanted == enabled[i])
            continue;
        good = succeeded(wanted ? kp_cupti.cuptiActivityEnable(kinds[i].kind)
                                : kp_cupti.cuptiActivityDisable(kinds[i].kind),
                         wanted ? "time the device" : "stop timing the device");
        enabled[i] = good ? wanted : enabled[i];
        enabled_late |= wanted && owner != 0;
    }
    for (int i = 0; i < KINDS && !good; i++)
        if (enabled[i])
            kp_cupti.cuptiActivityDisable(kinds[i].kind);
    kp_graphs_note_switch(good && enabled[KINDS - 1]);
    return good;
}

bool kp_subscriber_rests_lightly(void)
{
    return !enabled_late;
}

static bool configure(void)
{
    if (!succeeded(kp_cupti.cuptiActivityRegisterTimestampCallback(kp_now), "use our clock") ||
        !succeeded(kp_cupti.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM),
                   "use system thread ids") ||
        !succeeded(kp_cupti.cuptiActivityRegisterCallbacks(kp_activity_provide, kp_activity_take),
                   "take our buffers") ||
        !succeeded(kp_callbacks_enable(handle), "enable callbacks"))
        return false;
    /* Now, even if recording is to start later: it shows whether CUPTI can time the device. */
    if (!kp_subscriber_switch(KP_LEVEL_TIMED))
        return false;
    if (kp_worker_start(&flusher))
        return true;
    kp_subscriber_switch(KP_LEVEL_PAUSED);
    snprintf(problem, sizeof problem, "no thread could be created");
    return false;
}

/* CUPTI refuses a second subscriber, and torch.profiler then goes on without saying much. */
static CUptiResult subscribe_second(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                                    void *context)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    CUptiResult result = kp_cupti.cuptiSubscribe(subscriber, callback, context);
    int error = errno;
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED && owner == getpid() &&
        !atomic_flag_test_and_set(&warned))
        kp_warn("second-profiler",
                "another profiler, such as torch.profiler, asked for CUPTI after kprobe and will "
                "see no GPU work; to let it have CUPTI, set KPROBE_MODE=host");
    errno = error;
    return result;
}

static void subscribe(void)
{
    /* Subscribing comes first: if another profiler has CUPTI, its set-up must stay untouched. */
    if (!kp_cupti_load(problem, sizeof problem) ||
        !succeeded(kp_cupti.cuptiSubscribe(&handle, kp_callback, NULL), "subscribe"))
        return;
    if (!configure()) {
        kp_cupti.cuptiUnsubscribe(handle);
        return;
    }
    *problem = 0;
    owner = getpid();
    atexit(kp_subscriber_finish);

    static struct kp_redirection second = {.name = "cuptiSubscribe",
                                           .to = (void *)subscribe_second};
    second.from = (void *)kp_cupti.cuptiSubscribe;
    kp_redirect(&second);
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
