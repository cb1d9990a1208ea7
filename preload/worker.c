#include "preload/worker.h"

#include "preload/recorder.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    WAKE = 1,
    STOP = 2
};

static void *work(void *context)
{
    struct kp_worker *worker = context;
    kp_local.busy = true;
    pthread_setname_np(pthread_self(), worker->name);
    for (;;) {
        bool last = atomic_fetch_and(&worker->signals, ~WAKE) & STOP;
        worker->round(last);
        if (last)
            return NULL;
        struct timespec period = {.tv_nsec = worker->period_ns};
        syscall(SYS_futex, &worker->signals, FUTEX_WAIT_PRIVATE, 0, &period, NULL, 0);
    }
}

bool kp_worker_start(struct kp_worker *worker)
{
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    worker->started = pthread_create(&worker->thread, NULL, work, worker) == 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return worker->started;
}

static void post(struct kp_worker *worker, int signal)
{
    if (!atomic_fetch_or(&worker->signals, signal))
        syscall(SYS_futex, &worker->signals, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

void kp_worker_wake(struct kp_worker *worker)
{
    post(worker, WAKE);
}

bool kp_worker_stop(struct kp_worker *worker, int limit_seconds)
{
    if (!worker->started)
        return false;
    worker->started = false;
    post(worker, STOP);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += limit_seconds;
    return pthread_timedjoin_np(worker->thread, NULL, &deadline) == 0;
}
