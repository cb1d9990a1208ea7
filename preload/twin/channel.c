#include "preload/twin/channel.h"

#include "preload/base/settings.h"

#include <fcntl.h>
#include <search.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int pipe_end = -1;
static bool replaying;

static const char *path_of(const char *name)
{
    static char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/%s", kp_settings()->twin, name);
    return path;
}

bool kp_twin_read_order(struct kp_twin_order *order)
{
    int file = open(path_of(KP_TWIN_ORDER), O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool whole = read(file, order, sizeof *order) == sizeof *order;
    close(file);
    return whole && order->period && order->steps;
}

bool kp_twin_take_order(void)
{
    if (unlink(path_of(KP_TWIN_ORDER)) == 0)
        pipe_end = open(path_of(KP_TWIN_PIPE), O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    return pipe_end >= 0 && fcntl(pipe_end, F_SETFL, 0) == 0;
}

/* Not by an exit, whose handlers are the program's. */
static _Noreturn void die(void)
{
    for (;;)
        syscall(SYS_kill, getpid(), SIGKILL);
}

static void post(struct kp_twin_message *message)
{
    message->pid = getpid();
    if (write(pipe_end, message, sizeof *message) != sizeof *message)
        die();
}

void kp_twin_tell(enum kp_twin_news news)
{
    replaying |= news == KP_TWIN_REPLAYING;
    post(&(struct kp_twin_message){replaying ? KP_TWIN_REPLAYING : news});
}

#define FORMAT(message, format)                                             \
    do {                                                                    \
        va_list arguments;                                                  \
        va_start(arguments, format);                                        \
        vsnprintf((message).text, sizeof(message).text, format, arguments); \
        va_end(arguments);                                                  \
    } while (0)

void kp_twin_warn(const char *kind, const char *format, ...)
{
    struct kp_twin_message message = {KP_TWIN_WARNING};
    snprintf(message.kind, sizeof message.kind, "%s", kind);
    FORMAT(message, format);
    post(&message);
}

void kp_twin_refuse(uint64_t print, const char *format, ...)
{
    struct kp_twin_message message = {replaying ? KP_TWIN_FAILED : KP_TWIN_REFUSED, .print = print};
    FORMAT(message, format);
    post(&message);
    die();
}

void kp_twin_finish(const struct kp_twin_result *result)
{
    post(&(struct kp_twin_message){KP_TWIN_DONE, .result = *result});
    die();
}

void kp_twin_must(int error, const char *doing)
{
    if (error)
        kp_twin_refuse(0, "the driver gave error %d on %s", error, doing);
}

void *kp_twin_resize(void *memory, size_t size)
{
    void *resized = realloc(memory, size ? size : 1);
    if (!resized)
        kp_twin_refuse(0, "there is too little memory on the host for the snapshot");
    return resized;
}

void *kp_twin_new(size_t size)
{
    return memset(kp_twin_resize(NULL, size), 0, size);
}

void *kp_twin_copy(const void *data, size_t size)
{
    return memcpy(kp_twin_resize(NULL, size), data, size);
}

static int compare_keys(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

void *kp_twin_find(void *const *tree, uint64_t key)
{
    void **node = tfind(&key, tree, compare_keys);
    return node ? *node : NULL;
}

void *kp_twin_entry(void **tree, uint64_t key, size_t size)
{
    uint64_t *entry = kp_twin_find(tree, key);
    if (entry)
        return entry;
    entry = kp_twin_new(size);
    *entry = key;
    if (!tsearch(entry, tree, compare_keys))
        kp_twin_refuse(0, "the host has run out of memory");
    return entry;
}

void kp_twin_forget(void **tree, uint64_t key)
{
    void *entry = kp_twin_find(tree, key);
    tdelete(&key, tree, compare_keys);
    free(entry);
}
