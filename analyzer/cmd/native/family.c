#include "analyzer/cmd/native/family.h"

#include "analyzer/cmd/programs/child.h"
#include "analyzer/cmd/programs/process.h"
#include "analyzer/frameworks/framework.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOMENT_MS = 20
};

struct setting {
    const char *traces;
    const char *const *variables;
};

static void prepare(const void *context)
{
    const struct setting *setting = context;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    for (const char *const *name = KP_PARTS(KP_OWN_RECORDING, "KPROBE_TWIN"); *name; name++)
        unsetenv(*name);
    setenv("KPROBE_OUTPUT", setting->traces, 1);
    setenv("KPROBE_QUIET", "1", 1);
    for (const char *const *variable = setting->variables; *variable; variable++)
        putenv((char *)*variable);
    KP_EACH_FRAMEWORK (framework)
        if (framework->lean_memory.name)
            setenv(framework->lean_memory.name, framework->lean_memory.value, 0);
}

int kp_start_family(struct kp_family *family, char **argv, const char *traces,
                    const char *const *settings)
{
    /* Orphans then come to this process, and not to init. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    *family = (struct kp_family){0};
    int error = kp_start_child(argv, prepare, &(struct setting){traces, settings}, &family->head);
    family->head = error ? 0 : family->head;
    return error;
}

bool kp_family_goes_on(struct kp_family *family, int descriptor)
{
    poll(&(struct pollfd){descriptor, POLLIN}, 1, MOMENT_MS);
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
        if (ended == family->head)
            *family = (struct kp_family){0, status};
    return family->head && !kp_interrupted;
}

/* A process's name may hold anything, and its parent follows that and its state. */
static pid_t parent_of(const char *pid)
{
    KP_SCRATCH(scratch);
    char text[512] = "";
    FILE *file = fopen(kp_format(&scratch, "/proc/%s/stat", pid), "re");
    size_t size = file ? fread(text, 1, sizeof text - 1, file) : 0;
    if (file)
        fclose(file);
    const char *end = strrchr(text, ')');
    return end && end + 4 < text + size ? (pid_t)strtol(end + 4, NULL, 10) : 0;
}

static size_t kill_children(void)
{
    size_t count = 0;
    DIR *processes = opendir("/proc");
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        count += pid > 0 && parent_of(entry->d_name) == getpid() && kill(pid, SIGKILL) == 0;
    }
    if (processes)
        closedir(processes);
    return count;
}

/* A generation at a time. */
void kp_end_family(struct kp_family *family)
{
    if (family->head && kill(family->head, SIGKILL) == 0)
        while (waitpid(family->head, &family->wait_status, 0) < 0 && errno == EINTR)
            continue;
    family->head = 0;
    for (size_t count; (count = kill_children());)
        while (count-- && waitpid(-1, NULL, 0) > 0)
            continue;
}

const char *kp_describe_end(struct kp_pool *pool, int wait_status)
{
    return WIFSIGNALED(wait_status)
               ? kp_format(pool, "was ended by a signal (%s)", strsignal(WTERMSIG(wait_status)))
               : kp_format(pool, "exited with status %d", WEXITSTATUS(wait_status));
}
