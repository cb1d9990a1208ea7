/* The calls that end a program without running its exit handlers. Each may come from a signal
 * handler, or from the child of a vfork, which shares our memory. */
#include "preload/base/libc.h"
#include "preload/core/ending.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef char *const words[];

KP_HOOK(void, _exit, int status)
{
    kp_end_abruptly();
    KP_NEXT(_exit)(status);
}

KP_HOOK_ALIAS(_Exit, _exit);

static bool can_run(int directory, const char *path)
{
    struct stat status;
    return fstatat(directory, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
           status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
}

static bool can_run_from_path(int directory, const char *name)
{
    const char *entry = getenv("PATH");
    if (strchr(name, '/') || !entry)
        return !entry || can_run(directory, name);
    for (const char *end;; entry = end + 1) {
        end = strchrnul(entry, ':');
        char path[PATH_MAX];
        size_t size = (size_t)(end - entry);
        if (size + strlen(name) + 2 <= sizeof path) {
            memcpy(mempcpy(mempcpy(path, entry, size), "/", size ? 1 : 0), name, strlen(name) + 1);
            if (can_run(directory, path))
                return true;
        }
        if (!*end)
            return false;
    }
}

/* Programs try one directory after another, and an exec that cannot succeed ends nothing. */
static bool prepare(bool (*may_succeed)(int, const char *), int directory, const char *path)
{
    int error = errno;
    bool ended =
        kp_is_recording_process() && (!path || may_succeed(directory, path)) && kp_end_for_exec();
    errno = error;
    return ended;
}

static int recover(bool ended, int result)
{
    if (ended)
        kp_resume_after_exec();
    return result;
}

KP_HOOK(int, execve, const char *path, words arguments, words environment)
{
    bool ended = prepare(can_run, AT_FDCWD, path);
    return recover(ended, KP_NEXT(execve)(path, arguments, environment));
}

KP_HOOK(int, execv, const char *path, words arguments)
{
    bool ended = prepare(can_run, AT_FDCWD, path);
    return recover(ended, KP_NEXT(execv)(path, arguments));
}

KP_HOOK(int, execvpe, const char *name, words arguments, words environment)
{
    bool ended = prepare(can_run_from_path, AT_FDCWD, name);
    return recover(ended, KP_NEXT(execvpe)(name, arguments, environment));
}

KP_HOOK(int, execvp, const char *name, words arguments)
{
    bool ended = prepare(can_run_from_path, AT_FDCWD, name);
    return recover(ended, KP_NEXT(execvp)(name, arguments));
}

KP_HOOK(int, fexecve, int file, words arguments, words environment)
{
    bool ended = prepare(can_run, file, NULL);
    return recover(ended, KP_NEXT(fexecve)(file, arguments, environment));
}

KP_HOOK(int, execveat, int directory, const char *path, words arguments, words environment,
        int flags)
{
    if (!KP_NEXT(execveat)) { /* before glibc 2.34 */
        errno = ENOSYS;
        return -1;
    }
    bool ended = prepare(can_run, directory, flags & AT_EMPTY_PATH ? NULL : path);
    return recover(ended, KP_NEXT(execveat)(directory, path, arguments, environment, flags));
}

/* The forms that list their arguments. With no `run`, an environment follows the list. */
// NOLINTBEGIN(clang-analyzer-valist.Uninitialized): the caller has started it
static int run_list(__typeof__(hook_execv) *run, const char *path, const char *first, va_list rest)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    return run ? run(path, arguments) : hook_execve(path, arguments, va_arg(rest, char **));
}
// NOLINTEND(clang-analyzer-valist.Uninitialized)

#define LISTING_FORM(name, run)                                  \
    KP_HOOK(int, name, const char *path, const char *first, ...) \
    {                                                            \
        va_list rest;                                            \
        va_start(rest, first);                                   \
        int result = run_list(run, path, first, rest);           \
        va_end(rest);                                            \
        return result;                                           \
    }

LISTING_FORM(execl, hook_execv)
LISTING_FORM(execlp, hook_execvp)
LISTING_FORM(execle, NULL)
