#include "preload/core/ending.h"

#include "preload/base/worker.h"
#include "preload/core/recorder.h"
#include "preload/core/session.h"
#include "preload/core/signals.h"
#include "preload/core/thread.h"
#include "preload/output/output.h"
#include "preload/stacks/sources.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    IDLE_NS = 900 * 1000 * 1000,
    GRACE_NS = 10 * 1000 * 1000, /* for an interrupted call to return and let go of its locks */
    DEVICE_LIMIT_SECONDS = 2,
};

enum ending {
    AT_EXIT,
    ABRUPT,
    FOR_EXEC
};

KP_HOT_DATA atomic_bool kp_is_ending;

static _Atomic pid_t owner;
static _Atomic pid_t ender; /* the thread that is ending the trace, or 0 */
static _Atomic int fatal_signal;
static atomic_bool wants_device_records, may_go_on;

static void help(bool last)
{
    (void)last;
    if (fatal_signal && !ender) {
        nanosleep(&(struct timespec){.tv_nsec = GRACE_NS}, NULL);
        if (!ender)
            kill(owner, fatal_signal);
    }
    if (!atomic_exchange(&wants_device_records, false))
        return;
    KP_EACH_BACKEND (backend)
        if (backend->collect)
            backend->collect(!may_go_on);
}

/* It may wait for a lock for ever, so it has no part in writing the trace. */
static struct kp_worker helper = {.name = "kprobe-end", .period_ns = IDLE_NS, .round = help};

bool kp_ending_start(void)
{
    if (!kp_worker_start(&helper))
        return false;
    owner = getpid();
    if (!kp_is_late) /* the program would see our handlers, and the trace is not kept */
        kp_signals_cover();
    return true;
}

bool kp_is_recording_process(void)
{
    return owner && owner == getpid();
}

static void wait_for_ender(void)
{
    for (pid_t thread; (thread = ender) && thread != gettid();)
        syscall(SYS_futex, &ender, FUTEX_WAIT_PRIVATE, thread, NULL, NULL, 0);
}

static void release(void)
{
    kp_is_ending = false;
    ender = 0;
    syscall(SYS_futex, &ender, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

/* Returns whether this thread has become the ender. It may be that already, if a signal has come
 * between the end of the trace and that of the process. */
static bool end(enum ending ending)
{
    if (!kp_is_recording_process())
        return false;
    int error = errno;
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    bool is_first = ender != gettid();
    while (is_first && !atomic_compare_exchange_strong(&ender, &(pid_t){0}, gettid()))
        wait_for_ender();

    if (is_first && kp_session_state == KP_RECORDING) {
        kp_is_ending = true;
        if (ending != AT_EXIT) {
            kp_output_wake();
            may_go_on = ending == FOR_EXEC;
            wants_device_records = true;
            kp_worker_await(&helper, DEVICE_LIMIT_SECONDS);
        }
        kp_sources_catch_up();
        kp_output_finish(ending != FOR_EXEC);
    }
    /* The signal came first, whatever the program has gone on to do. */
    if (fatal_signal)
        kp_signals_die(fatal_signal);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    errno = error;
    return is_first;
}

void kp_end_at_exit(void)
{
    /* Destructors that are still to run may wait for other threads. */
    if (end(AT_EXIT)) {
        kp_session_abandon();
        release();
    }
}

void kp_end_abruptly(void)
{
    end(ABRUPT);
}

void kp_end_by_signal(int number, bool is_own)
{
    if (kp_is_recording_process()) {
        atomic_compare_exchange_strong(&fatal_signal, &(int){0}, number);
        if (kp_local.busy && !is_own && ender != gettid()) {
            kp_is_ending = true;
            if (kp_local.thread)
                kp_thread_divert(kp_local.thread);
            kp_worker_wake(&helper);
            return;
        }
        end(ABRUPT);
    }
    kp_signals_die(number);
}

bool kp_end_for_exec(void)
{
    return end(FOR_EXEC);
}

void kp_resume_after_exec(void)
{
    int error = errno;
    if (kp_session_state == KP_RECORDING)
        kp_output_resume();
    release();
    if (fatal_signal)
        end(ABRUPT);
    errno = error;
}

void kp_ending_hold(void)
{
    int error = errno;
    if (fatal_signal)
        end(ABRUPT);
    else if (kp_is_recording_process())
        wait_for_ender();
    errno = error;
}
