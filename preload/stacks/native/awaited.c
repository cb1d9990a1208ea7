#include "preload/stacks/native/awaited.h"

#include "preload/base/own_files.h"
#include "preload/base/symbols.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Older headers lack these. They are the same on every architecture. */
enum {
    IO_URING_ENTER = 426,
    EPOLL_PWAIT2 = 441,
    FUTEX_WAITV = 449,
    FUTEX_WAIT_ONE = 455,
};

/* If it can, without a word to a network file system's server. */
static bool is_named_pipe(const char *path)
{
    struct statx brief;
    struct stat status;
    if (!kp_is_filtered() &&
        syscall(SYS_statx, AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &brief) == 0)
        return S_ISFIFO(brief.stx_mode);
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

/* The descriptor is in that thread's table, which is not ours. */
static enum kp_awaited awaited_from(int descriptor, uint32_t thread)
{
    static const char *const inputs[] = {"socket:",  "pipe:",     "/dev/pts/",
                                         "/dev/tty", "/dev/ptmx", "/dev/console"};
    char path[64], target[16] = "";
    snprintf(path, sizeof path, "/proc/self/task/%u/fd/%d", thread, descriptor);
    if (readlink(path, target, sizeof target - 1) < 0)
        return KP_AWAITS_UNKNOWN;
    for (size_t i = 0; i < sizeof inputs / sizeof inputs[0]; i++)
        if (kp_starts_with(target, inputs[i]))
            return KP_AWAITS_INPUT;
    return *target == '/' && is_named_pipe(path) ? KP_AWAITS_INPUT : KP_AWAITS_OTHER;
}

/* With neither descriptors nor a timeout, only a signal ends the wait. */
static enum kp_awaited awaited_by_poll(uint32_t descriptors, bool has_timeout)
{
    return descriptors ? KP_AWAITS_INPUT : has_timeout ? KP_AWAITS_TIME : KP_AWAITS_OTHER;
}

enum kp_awaited kp_awaited_in(const struct kp_sleep *sleep, uint32_t thread)
{
    const uint64_t *arguments = sleep->arguments;
    switch (sleep->call) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return KP_AWAITS_TIME;
#ifdef SYS_poll /* aarch64 has only the newer forms */
    case SYS_poll:
        return awaited_by_poll((uint32_t)arguments[1], (int)arguments[2] >= 0);
    case SYS_epoll_wait:
        return KP_AWAITS_INPUT;
    case SYS_select:
#endif
    case SYS_pselect6:
        return awaited_by_poll(arguments[1] || arguments[2] || arguments[3] ? (uint32_t)arguments[0]
                                                                            : 0,
                               arguments[4]);
    case SYS_ppoll:
        return awaited_by_poll((uint32_t)arguments[1], arguments[2]);
    case SYS_accept:
    case SYS_accept4:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_epoll_pwait:
    case EPOLL_PWAIT2:
    case IO_URING_ENTER:
        return KP_AWAITS_INPUT;
    case SYS_read:
    case SYS_readv:
        return awaited_from((int)arguments[0], thread);
    case SYS_futex:
    case FUTEX_WAITV:
    case FUTEX_WAIT_ONE:
        return KP_AWAITS_LOCK;
    case SYS_restart_syscall: /* of a sleep, a poll or a futex, after the process was stopped */
        return KP_AWAITS_UNKNOWN;
    default:
        return KP_AWAITS_OTHER;
    }
}
