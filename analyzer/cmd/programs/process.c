#include "analyzer/cmd/programs/process.h"

#include "analyzer/cmd/programs/install.h"
#include "analyzer/util/files.h"
#include "analyzer/util/text.h"
#include "trace/directories.h"
#include "trace/secrets.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    CANNOT_RUN = 127
};

volatile sig_atomic_t kp_interrupted;

static void interrupt(int signal)
{
    kp_interrupted = signal;
}

/* A second signal ends the process as usual. */
void kp_catch_interrupts(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < KP_COUNT(signals); i++) {
        struct sigaction before;
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(signals[i],
                      &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESETHAND}, NULL);
    }
}

const char *kp_make_directory(const char **path, const char *parent, const char *name,
                              struct kp_pool *pool)
{
    char *pattern =
        kp_format(pool, "%s/kprobe-%s-XXXXXX", parent ?: kp_temporary_directory(), name);
    if (parent)
        kp_make_parents(pattern);
    *path = mkdtemp(pattern) ? kp_pool_adopt(pool, realpath(pattern, NULL)) : NULL;
    return *path ? NULL : kp_format(pool, "cannot create %s: %s", pattern, strerror(errno));
}

double kp_now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void become(const char *const *argv, struct kp_process_options options, int channel)
{
    KP_SCRATCH(scratch);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM); /* since the terminal's signals no longer reach it */
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        dup2(channel, descriptor);
    for (const char *const *setting = options.settings; setting && *setting; setting++)
        putenv((char *)*setting);
    if (options.traces) {
        const char *directory = kp_library_directory(&scratch);
        if (!directory)
            _exit(1);
        kp_preload_from(directory);
        setenv("KPROBE_OUTPUT", options.traces, 1);
        setenv("KPROBE_MODE", "full", 0);
        setenv("KPROBE_QUIET", "1", 1);
    }
    const char *name = kp_checked(kp_mask_secrets("", argv[0]));
    execvp(argv[0], (char *const *)argv);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", name, strerror(errno));
    _exit(CANNOT_RUN);
}

void kp_start_process(struct kp_process *process, const char *const *argv,
                      struct kp_process_options options)
{
    *process = (struct kp_process){0};
    int ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (pid == 0)
        become(argv, options, ends[1]);
    if (pid < 0)
        snprintf(process->last_words, sizeof process->last_words, "%s", strerror(errno));
    process->pid = pid;
    process->channel = ends[0] < 0 ? NULL : kp_checked(fdopen(ends[0], "r"));
    close(ends[1]);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){options.patience_seconds, 0},
               sizeof(struct timeval));
}

void kp_pin_process(const struct kp_process *process, int core)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(KP_MAX(core, 0), &cores);
    if (process->pid > 0)
        sched_setaffinity(process->pid, sizeof cores, &cores);
}

void kp_write_line(struct kp_process *process, const char *line)
{
    if (process->channel)
        send(fileno(process->channel), line, strlen(line), MSG_NOSIGNAL);
}

void kp_end_input(struct kp_process *process)
{
    if (process->channel)
        shutdown(fileno(process->channel), SHUT_WR);
}

const char *kp_read_line(struct kp_process *process)
{
    if (!process->channel || kp_interrupted || ferror(process->channel))
        return NULL;
    ssize_t size = getline(&process->line, &process->size, process->channel);
    process->timed_out = ferror(process->channel) && errno == EAGAIN;
    if (size < 0)
        return NULL;
    char *line = process->line;
    line[strcspn(line, "\r\n")] = 0;
    if (*line != '@' && line[strspn(line, " \t")])
        snprintf(process->last_words, sizeof process->last_words, "%s", line);
    return line;
}

const char *kp_answer_in(const char *line, const char *word)
{
    size_t length = strlen(word);
    return strncmp(line, word, length) == 0 && (!line[length] || line[length] == ' ')
               ? line + length + !!line[length]
               : NULL;
}

const char *kp_end_process(struct kp_process *process, struct kp_pool *pool)
{
    kp_end_input(process);
    while (kp_read_line(process))
        continue;
    int status = 0;
    pid_t pid = process->pid;
    do
        if (pid > 0 && (kp_interrupted || process->timed_out))
            kill(-pid, process->timed_out ? SIGKILL : SIGTERM);
    while (pid > 0 && waitpid(pid, &status, 0) < 0 && errno == EINTR);
    if (process->channel)
        fclose(process->channel);
    free(process->line);
    process->pid = 0;
    process->wait_status = status;
    process->channel = NULL;
    process->line = NULL;

    const char *end = pid < 0               ? "it could not be started"
                      : process->timed_out  ? "it stopped answering"
                      : WIFSIGNALED(status) ? kp_format(pool, "it was ended by a signal (%s)",
                                                        strsignal(WTERMSIG(status)))
                      : status ? kp_format(pool, "it exited with status %d", WEXITSTATUS(status))
                               : NULL;
    return end && *process->last_words ? kp_format(pool, "%s: %s", end, process->last_words) : end;
}

bool kp_could_not_run(const struct kp_process *process)
{
    return process->wait_status == W_EXITCODE(CANNOT_RUN, 0) &&
           kp_has_prefix(process->last_words, "cannot run ");
}
