#include "preload/base/worker.h"

#include "preload/base/clock.h"
#include "preload/base/last_thread.h"
#include "preload/base/local.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    WAKE = 1,
    STOP = 2,
    NAP_NS = 100 * 1000,
};

static void *work(void *context)
{
    struct kp_worker *worker = context;
    kp_local.busy = true;
    pthread_setname_np(pthread_self(), worker->name);
    kp_count_own_thread(1);
    for (;;) {
        bool last = atomic_fetch_and(&worker->signals, ~WAKE) & STOP;
        worker->begun++;
        worker->round(last);
        worker->finished++;
        if (last)
            break;
        struct timespec period = {.tv_nsec = worker->period_ns};
        if (syscall(SYS_futex, &worker->signals, FUTEX_WAIT_PRIVATE, 0, &period, NULL, 0) != 0 &&
            !worker->has_own_files)
            kp_exit_if_deserted();
    }
    kp_count_own_thread(-1);
    return NULL;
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

void kp_worker_yield(void)
{
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

bool kp_worker_await(struct kp_worker *worker, int limit_seconds)
{
    uint64_t round = worker->begun + 1;
    uint64_t deadline = kp_clock(CLOCK_MONOTONIC_COARSE) + (uint64_t)limit_seconds * 1000000000;
    kp_worker_wake(worker);
    while (worker->finished < round && kp_clock(CLOCK_MONOTONIC_COARSE) < deadline)
        kp_worker_yield();
    return worker->finished >= round;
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
