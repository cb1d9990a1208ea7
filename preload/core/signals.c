#include "preload/core/signals.h"

#include "preload/base/libc.h"
#include "preload/base/symbols.h"
#include "preload/core/ending.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

/* Those that end a process by default and do not come from a crash. */
static const bool is_fatal[NSIG] = {
    [SIGHUP] = true,    [SIGINT] = true,  [SIGQUIT] = true, [SIGTERM] = true, [SIGPIPE] = true,
    [SIGALRM] = true,   [SIGUSR1] = true, [SIGUSR2] = true, [SIGXCPU] = true, [SIGXFSZ] = true,
    [SIGVTALRM] = true, [SIGPROF] = true, [SIGIO] = true,   [SIGPWR] = true,
};

static _Atomic pid_t owner;
static struct sigaction beneath[NSIG]; /* valid while the kernel has one of our handlers */

KP_UNSANITIZED static int real_sigaction(int number, const struct sigaction *action,
                                         struct sigaction *old)
{
    return ((__typeof__(sigaction) *)kp_libc_next(KP_LIBC_sigaction))(number, action, old);
}

static bool may_cover(int number)
{
    return number > 0 && number < NSIG && is_fatal[number] && owner && owner == getpid();
}

void kp_signals_die(int number)
{
    real_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
}

static void take_default(int number, siginfo_t *info, void *context);

static bool is_covered(int number)
{
    struct sigaction now;
    return real_sigaction(number, NULL, &now) == 0 && now.sa_sigaction == take_default;
}

static void take_default(int number, siginfo_t *info, void *context)
{
    (void)context;
    int error = errno;
    /* Code that went round our hooks may have taken this for a handler to pass signals on to. */
    if (is_covered(number))
        kp_end_by_signal(number, info && info->si_code <= 0 && info->si_pid == getpid());
    errno = error;
}

static void cover(int number);

/* For a handler with SA_RESETHAND: the kernel has just gone back to the default action. */
static void run_once(int number, siginfo_t *info, void *context)
{
    __typeof__(run_once) *handler = beneath[number].sa_sigaction;
    cover(number);
    if (handler)
        handler(number, info, context);
}

static void cover(int number)
{
    struct sigaction now, replaced;
    if (!may_cover(number) || real_sigaction(number, NULL, &now) != 0)
        return;
    struct sigaction ours = now;
    if (now.sa_handler == SIG_DFL) {
        ours.sa_sigaction = take_default;
        ours.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
        sigfillset(&ours.sa_mask);
    } else if (now.sa_flags & SA_RESETHAND && now.sa_handler != SIG_IGN &&
               now.sa_sigaction != run_once) {
        ours.sa_sigaction = run_once;
    } else {
        return;
    }
    beneath[number] = now;
    /* Another thread may have set a handler meanwhile. */
    if (real_sigaction(number, &ours, &replaced) == 0 && replaced.sa_handler != now.sa_handler)
        real_sigaction(number, &replaced, NULL);
}

static bool is_ours(sighandler_t handler)
{
    return (void *)handler == (void *)take_default || (void *)handler == (void *)run_once;
}

void kp_signals_cover(void)
{
    /* The first process of a container is spared every signal that it has no handler for. */
    if (getpid() == 1)
        return;
    owner = getpid();
    for (int number = 1; number < NSIG; number++)
        cover(number);
}

KP_UNSANITIZED KP_HOOK(int, sigaction, int number, const struct sigaction *action,
                       struct sigaction *old)
{
    int result = real_sigaction(number, action, old);
    if (result != 0 || !owner)
        return result;
    if (old && is_ours(old->sa_handler))
        *old = beneath[number];
    if (action)
        cover(number);
    return result;
}

static sighandler_t after_setting(int number, sighandler_t old)
{
    if (is_ours(old))
        old = beneath[number].sa_handler;
    cover(number);
    return old;
}

KP_HOOK(sighandler_t, signal, int number, sighandler_t handler)
{
    return after_setting(number, KP_NEXT(signal)(number, handler));
}

KP_HOOK(sighandler_t, sysv_signal, int number, sighandler_t handler)
{
    return after_setting(number, KP_NEXT(sysv_signal)(number, handler));
}

KP_HOOK(sighandler_t, sigset, int number, sighandler_t handler)
{
    return after_setting(number, KP_NEXT(sigset)(number, handler));
}

KP_HOOK_ALIAS(bsd_signal, signal);
KP_HOOK_ALIAS(ssignal, signal);
KP_HOOK_ALIAS(__sysv_signal, sysv_signal); /* what `signal` means in strict ISO C */

/* A thread that kills its own process does not return, even if another thread gets the signal. */
KP_HOOK(int, kill, pid_t target, int number)
{
    sigset_t blocked;
    bool dies = may_cover(number) && (target == owner || target == 0 || target == -getpgrp()) &&
                is_covered(number) && pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 &&
                !sigismember(&blocked, number);
    int result = KP_NEXT(kill)(target, number);
    if (result == 0 && dies)
        kp_end_by_signal(number, true);
    return result;
}

KP_HOOK(int, killpg, pid_t group, int number)
{
    if (group >= 0)
        return hook_kill(-group, number);
    errno = EINVAL;
    return -1;
}
