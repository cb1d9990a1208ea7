#include "preload/stacks/sampler/memory.h"

#include "preload/output/journal.h"
#include "preload/stacks/runtime.h"
#include "preload/stacks/sampler/sampler.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    BLOCK = 256, /* small, since each line that is copied costs its owner a cache miss */
    MOST_BLOCKS = 768,
    /* For how many snapshots a block stays after its last use. A frame that is missing spoils the
     * walk, whereas code can be fetched late. */
    FRAME_LIFE = 128,
    CODE_LIFE = 2,
};

struct block {
    uintptr_t address;
    uint32_t rank; /* how early in a walk it was last needed */
    uint32_t life;
    uint64_t used; /* by which snapshot */
};

static struct snapshot {
    struct kp_memory_reader reader;
    uint32_t thread, count, cursor, reads;
    uint64_t taken, number; /* counts of all snapshots, and of this thread's */
    struct block blocks[MOST_BLOCKS];
    char data[MOST_BLOCKS][BLOCK];
} snapshots[KP_MOST_SAMPLED + 2]; /* holders of the GIL may be others than the threads sampled */

static bool has_own_files, has_pipe;
static int pipe_ends[2];

/* A filter may kill the process for a call that its author did not foresee. */
static bool is_filtered(void)
{
    return prctl(PR_GET_SECCOMP) > 0;
}

/* From Linux 5.9 libc and Python make this call themselves, so filters have to survive it. */
static bool may_call_close_range(void)
{
    struct utsname system;
    return !is_filtered() || (uname(&system) == 0 && strverscmp(system.release, "5.9") >= 0);
}

/* Returns how many bytes from the start were copied. Writing to a pipe needs no call that sandboxes
 * forbid, and unlike process_vm_readv it pins no pages, which takes longer than many frames live.
 * The calls are raw, or a sanitizer would hold the addresses against us. */
static size_t gather(void *out, const struct iovec *parts, size_t count, size_t size)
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
        if (!(copied = gather((char *)out + done, &rest, 1, rest.iov_len)))
            return false;
    }
    return true;
}

void kp_memory_start(void)
{
    /* In the program's table, our descriptors could be closed and their numbers reused. */
    has_own_files =
        may_call_close_range() && syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) == 0;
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
        (is_filtered() || !copy_directly(NULL, &(char){0}, (uintptr_t)&reader, 1))) {
        is_refused = true;
        kp_warn("no-sampled-stacks",
                "samples have no Python stacks: they need the close_range system call (Linux "
                "5.9), or process_vm_readv with no seccomp filter");
    }
    return is_refused ? NULL : &reader;
}

/* The block's data, or NULL if it cannot be read. */
static const char *find_block(struct snapshot *snapshot, uintptr_t address)
{
    /* They are in the order of the last walk. */
    uint32_t at = snapshot->cursor, tried = 0;
    for (; tried < snapshot->count && snapshot->blocks[at].address != address; tried++)
        at = at + 1 < snapshot->count ? at + 1 : 0;
    if (tried == snapshot->count) {
        /* A stack too large for a snapshot has the rest pass through the last place. */
        bool is_full = snapshot->count == MOST_BLOCKS;
        at = snapshot->count - is_full;
        snapshot->blocks[at] = (struct block){0};
        if (!address || !copy_directly(NULL, snapshot->data[at], address, BLOCK))
            return NULL;
        snapshot->blocks[at].address = address;
        snapshot->count += !is_full;
        snapshot->reader.came_late |= !is_full && !snapshot->reader.reads_code;
    }
    struct block *block = &snapshot->blocks[at];
    if (block->used != snapshot->number)
        *block =
            (struct block){address, snapshot->reads++,
                           snapshot->reader.reads_code ? CODE_LIFE : FRAME_LIFE, snapshot->number};
    snapshot->cursor = at;
    return snapshot->data[at];
}

static bool copy_from_snapshot(struct kp_memory_reader *reader, void *out, uintptr_t address,
                               size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        size_t offset = (address + done) % BLOCK;
        const char *data =
            address < BLOCK ? NULL : find_block((struct snapshot *)reader, address + done - offset);
        if (!data)
            return false;
        part = size - done < BLOCK - offset ? size - done : BLOCK - offset;
        memcpy((char *)out + done, data + offset, part);
    }
    return true;
}

static int by_urgency(const void *a, const void *b)
{
    const struct block *first = a, *second = b;
    return first->life != second->life ? (int)(second->life - first->life)
                                       : (int)(first->rank - second->rank);
}

static void forget_old_blocks(struct snapshot *snapshot)
{
    bool is_crowded = snapshot->count > MOST_BLOCKS / 2;
    uint32_t kept = 0;
    for (struct block *block = snapshot->blocks; block < snapshot->blocks + snapshot->count;
         block++)
        if (block->address &&
            snapshot->number - block->used <= (is_crowded ? CODE_LIFE : block->life))
            snapshot->blocks[kept++] = *block;
    snapshot->count = kept;
}

static void copy_blocks(struct snapshot *snapshot)
{
    static struct iovec parts[MOST_BLOCKS];
    for (uint32_t i = 0; i < snapshot->count; i++)
        parts[i] = (struct iovec){(void *)snapshot->blocks[i].address, BLOCK};
    for (size_t at = 0, copied; at < snapshot->count; at += copied ? copied : 1) {
        size_t rest = snapshot->count - at;
        copied = gather(snapshot->data[at], parts + at, rest, rest * BLOCK) / BLOCK;
        /* A pipe takes a page or nothing, so the fault may have been a later block's. */
        if (!copied && !gather(snapshot->data[at], parts + at, 1, BLOCK))
            snapshot->blocks[at].address = 0;
    }
}

struct kp_memory_reader *kp_snapshot_reader(uint32_t thread)
{
    static uint64_t taken;
    struct snapshot *snapshot = snapshots;
    for (size_t i = 1; i < sizeof snapshots / sizeof *snapshots && snapshot->thread != thread; i++)
        if (snapshots[i].thread == thread || snapshots[i].taken < snapshot->taken)
            snapshot = &snapshots[i];
    if (snapshot->thread != thread)
        snapshot->count = 0;
    snapshot->reader = (struct kp_memory_reader){.copy = copy_from_snapshot};
    snapshot->thread = thread;
    snapshot->cursor = snapshot->reads = 0;
    snapshot->taken = ++taken;
    snapshot->number++;
    forget_old_blocks(snapshot);
    qsort(snapshot->blocks, snapshot->count, sizeof *snapshot->blocks, by_urgency);
    copy_blocks(snapshot);
    return &snapshot->reader;
}
