#include "preload/twin/halt.h"

#include "preload/stacks/runtime.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    HAND_OVER_NS = 20 * 1000 * 1000 /* an interpreter changes threads every few milliseconds */
};

void kp_twin_park(void)
{
    for (;;)
        pause();
}

/* With a limit of one byte, the kernel does not pipe a core to a collector either. */
void kp_twin_forbid_core_dumps(void)
{
    if (setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1}) != 0)
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

/* OpenCL's CPU devices handle SIGFPE, and libc keeps the first real-time signals for itself. */
static void drop_signal_handlers(void)
{
    for (int number = 1; number < NSIG; number++) {
        bool ends = number == SIGINT || number == SIGTERM || number == SIGHUP ||
                    number == SIGQUIT || number == SIGSEGV || number == SIGBUS ||
                    number == SIGILL || number == SIGABRT || number == SIGCHLD;
        /* The kernel's own structure: the handler, and then nothing that matters. */
        const uintptr_t action[4] = {(uintptr_t)(ends ? SIG_DFL : SIG_IGN)};
        if (number != SIGFPE && (number <= SIGSYS || number >= SIGRTMIN))
            syscall(SYS_rt_sigaction, number, action, NULL, sizeof(uint64_t));
    }
}

static void *hold_interpreter(void *unused)
{
    kp_interpreter.runtime->lock_for_good();
    kp_twin_park();
    return unused;
}

void kp_twin_halt_program(void)
{
    drop_signal_handlers();
    /* The last to be registered runs first. */
    atexit(kp_twin_park);
    at_quick_exit(kp_twin_park);
    /* This thread may hold the lock already, or one that waits for this thread may. */
    pthread_t holder;
    if (kp_has_interpreter() && pthread_create(&holder, NULL, hold_interpreter, NULL) == 0)
        nanosleep(&(struct timespec){.tv_nsec = HAND_OVER_NS}, NULL);
}
