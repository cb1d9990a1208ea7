#include "preload/stacks/sampler/memory.h"

#include "preload/base/own_files.h"
#include "preload/output/journal.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool has_own_files, has_pipe;
static int pipe_ends[2];

/* Writing to a pipe needs no call that sandboxes
 * forbid, and unlike process_vm_readv it pins no pages, which takes longer than many frames live.
 * The calls are raw, or a sanitizer would hold the addresses against us. */
size_t kp_gather(void *out, const struct iovec *parts, size_t count, size_t size)
{
    long copied;
    if (has_pipe) {
        syscall(SYS_writev, pipe_ends[1], parts, count);
        /* Even after a failure, which can leave an empty buffer in the pipe. */
        copied = syscall(SYS_read, pipe_ends[0], out, size);
    } else {
        copied =
            syscall(SYS_process_vm_readv, gettid(), &(struct iovec){out, size}, 1, parts, count, 0);
    }
    return copied > 0 ? (size_t)copied : 0;
}

static bool copy_directly(struct kp_memory_reader *reader, void *out, uintptr_t address,
                          size_t size)
{
    (void)reader;
    for (size_t done = 0, copied; done < size; done += copied) {
        struct iovec rest = {(void *)(address + done), size - done};
        if (!(copied = kp_gather((char *)out + done, &rest, 1, rest.iov_len)))
            return false;
    }
    return true;
}

void kp_memory_start(void)
{
    has_own_files = kp_take_own_files();
    has_pipe = has_own_files && syscall(SYS_pipe2, pipe_ends, O_NONBLOCK) == 0;
}

bool kp_has_own_files(void)
{
    return has_own_files;
}

struct kp_memory_reader *kp_direct_reader(void)
{
    static struct kp_memory_reader reader = {.copy = copy_directly};
    static bool is_refused;
    /* Each time, since a program can install a filter later. */
    if (!has_pipe && !is_refused &&
        (kp_is_filtered() || !copy_directly(NULL, &(char){0}, (uintptr_t)&reader, 1))) {
        is_refused = true;
        kp_warn("no-sampled-stacks",
                "samples have no Python stacks: they need the close_range system call (Linux "
                "5.9), or process_vm_readv with no seccomp filter");
    }
    return is_refused ? NULL : &reader;
}
