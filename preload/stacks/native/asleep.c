#include "preload/stacks/native/asleep.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PIECE = 4096, /* mapped wholly or not at all */
    STACK_BYTES = 8 * PIECE,
};

bool kp_read_sleep(uint32_t thread, struct kp_sleep *sleep)
{
    /* "running", or a system call's number and arguments, the stack pointer and the instruction. */
    char path[64], text[256] = "";
    snprintf(path, sizeof path, "/proc/self/task/%u/syscall", thread);
    long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    syscall(SYS_read, file, text, sizeof text - 1);
    syscall(SYS_close, file);

    char *word;
    *sleep = (struct kp_sleep){.call = strtol(text, &word, 10)};
    for (int i = 0; sleep->call >= 0 && i < KP_SYSTEM_CALL_ARGUMENTS; i++)
        sleep->arguments[i] = strtoull(word, &word, 16);
    sleep->sp = strtoull(word, &word, 16);
    sleep->pc = strtoull(word, &word, 16);
    return sleep->sp;
}

void kp_snapshot_asleep(struct kp_memory_reader *reader, const struct kp_sleep *sleep,
                        struct kp_snapshot *snapshot)
{
    static unsigned char stack[STACK_BYTES];
    /* After a system call that is the next instruction; after a page fault, the one at fault. */
    *snapshot =
        (struct kp_snapshot){.stack = stack, .sp = sleep->sp, .pc = sleep->pc - (sleep->call >= 0)};
    for (size_t size = PIECE - snapshot->sp % PIECE;
         snapshot->size + size <= sizeof stack &&
         reader->copy(reader, stack + snapshot->size, snapshot->sp + snapshot->size, size);
         size = PIECE)
        snapshot->size += size;
}
