#include "analyzer/cmd/programs/child.h"

#include "analyzer/cmd/command.h"
#include "analyzer/util/text.h"
#include "trace/secrets.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

/* By fork and execvp, which unlike posix_spawn also run a script that has no #! line. */
int kp_start_child(char **argv, void (*prepare)(const void *context), const void *context,
                   pid_t *child)
{
    int ends[2], error = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    *child = fork();
    if (*child == 0) {
        prepare(context);
        execvp(argv[0], argv);
        error = errno;
        _exit(write(ends[1], &error, sizeof error) < 0);
    }
    if (*child < 0)
        error = errno;
    close(ends[1]);
    if (*child > 0 && read(ends[0], &error, sizeof error) > 0)
        waitpid(*child, NULL, 0);
    close(ends[0]);
    return error;
}

void kp_explain_no_start(const char *program, int error)
{
    KP_SCRATCH(scratch);
    kp_note("cannot run %s: %s%s",
            (char *)kp_pool_adopt(&scratch, kp_checked(kp_mask_secrets("", program))),
            strerror(error),
            kp_has_suffix(program, ".py") ? "; for a script, put python before it" : "");
}

struct signals {
    sigset_t mask;
    sighandler_t on_child;
};

static void restore_signals(const void *context)
{
    const struct signals *original = context;
    signal(SIGCHLD, original->on_child);
    sigprocmask(SIG_SETMASK, &original->mask, NULL);
}

/* What the terminal sends goes to the whole group, but a hang-up only to the session's leader. */
static bool reached_child(const siginfo_t *signal)
{
    return signal->si_code == SI_KERNEL && !(signal->si_signo == SIGHUP && getsid(0) == getpid());
}

int kp_run_child(char **argv, int *wait_status)
{
    sigset_t awaited, original;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < KP_COUNT(forwarded); i++)
        sigaddset(&awaited, forwarded[i]);
    sigprocmask(SIG_BLOCK, &awaited, &original);

    pid_t child = 0;
    int error = kp_start_child(argv, restore_signals,
                               &(struct signals){original, signal(SIGCHLD, SIG_DFL)}, &child);
    while (!error && waitpid(child, wait_status, WNOHANG) == 0) {
        siginfo_t signal;
        if (sigwaitinfo(&awaited, &signal) > 0 && signal.si_signo != SIGCHLD &&
            !reached_child(&signal))
            kill(child, signal.si_signo);
    }
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &original, NULL);
    return error;
}

int kp_end_like_child(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(WTERMSIG(wait_status), SIG_DFL);
    raise(WTERMSIG(wait_status));
    return 128 + WTERMSIG(wait_status);
}
