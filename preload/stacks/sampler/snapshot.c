#include "preload/stacks/sampler/snapshot.h"

#include "preload/base/id_cache.h"
#include "preload/stacks/sampler/memory.h"
#include "preload/stacks/sampler/sampler.h"

#include <limits.h>
#include <stdlib.h>

enum {
    BLOCK = 256, /* small, since each line that is copied costs its owner a cache miss */
    MOST_BLOCKS = 768,
    INDEX_SLOTS = 1024,
    /* For how many snapshots a block stays after its last use. A frame that is missing spoils the
     * walk, whereas code can be fetched late. */
    FRAME_LIFE = 128,
    CODE_LIFE = 2,
};

enum copy {
    BEFORE,
    MAIN,
    AFTER,
    COPIES
};

struct block {
    uintptr_t address; /* 0 if it could not be read */
    uint32_t used;     /* by which snapshot */
    uint16_t rank;     /* how early in a walk it was last needed */
    uint16_t life;
    uint16_t copies[COPIES]; /* places in `data` */
};

static struct plan {
    uint32_t thread, count, number;
    uint64_t taken;
    struct block blocks[MOST_BLOCKS];
} plans[KP_MOST_SAMPLED + 2], *plan; /* holders of the GIL may be others than the threads sampled */

/* The latest snapshot. */
static struct kp_memory_reader reader;
static struct iovec parts[COPIES * MOST_BLOCKS];
static char data[COPIES * MOST_BLOCKS + 1][BLOCK];
static struct block *by_hash[INDEX_SLOTS];
static uint16_t places, reads;

/* Where the block with this address is, or would be, in the index. */
static struct block **slot_of(uintptr_t address)
{
    size_t at = kp_hash(0, address) % INDEX_SLOTS;
    while (by_hash[at] && by_hash[at]->address != address)
        at = (at + 1) % INDEX_SLOTS;
    return &by_hash[at];
}

static struct block *fetch_late(uintptr_t address)
{
    /* Of a stack too large for a snapshot, the rest passes through one spare block. */
    static struct block spare;
    bool fits = plan->count < MOST_BLOCKS;
    if (!kp_gather(data[places], &(struct iovec){(void *)address, BLOCK}, 1, BLOCK))
        return NULL;
    struct block *block = fits ? &plan->blocks[plan->count++] : &spare;
    *block = (struct block){address, .copies = {places, places, places}};
    if (fits) {
        *slot_of(address) = block;
        places++;
    }
    reader.came_late |= fits && !reader.reads_code;
    return block;
}

static const struct block *find_block(uintptr_t address)
{
    struct block *block = *slot_of(address);
    block = block ? block : fetch_late(address);
    if (block && block->used != plan->number) {
        block->used = plan->number;
        block->rank = reads++;
        block->life = CODE_LIFE;
    }
    if (block && !reader.reads_code)
        block->life = FRAME_LIFE;
    return block;
}

static bool copy_from_snapshot(struct kp_memory_reader *self, void *out, uintptr_t address,
                               size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        size_t offset = (address + done) % BLOCK;
        const struct block *block =
            address + done < BLOCK ? NULL : find_block(address + done - offset);
        if (!block)
            return false;
        part = size - done < BLOCK - offset ? size - done : BLOCK - offset;
        const char *bytes = data[block->copies[MAIN]] + offset;
        memcpy((char *)out + done, bytes, part);
        if (!self->reads_code)
            self->saw_change |= memcmp(bytes, data[block->copies[BEFORE]] + offset, part) != 0 ||
                                memcmp(bytes, data[block->copies[AFTER]] + offset, part) != 0;
    }
    return true;
}

static void forget_old_blocks(void)
{
    bool is_crowded = plan->count > MOST_BLOCKS / 2;
    uint32_t kept = 0;
    for (struct block *block = plan->blocks; block < plan->blocks + plan->count; block++)
        if (block->address && plan->number - block->used <= (is_crowded ? CODE_LIFE : block->life))
            plan->blocks[kept++] = *block;
    plan->count = kept;
}

/* Frames before code, and the higher address first, which in a run of frames is the inner one. */
static int by_address(const void *a, const void *b)
{
    const struct block *first = a, *second = b;
    return first->life != second->life
               ? second->life - first->life
               : (first->address < second->address) - (first->address > second->address);
}

static int by_rank(const void *a, const void *b)
{
    const struct block *first = a, *second = b;
    return first->life == second->life && first->rank != second->rank ? first->rank - second->rank
                                                                      : by_address(a, b);
}

/* Blocks that adjoin stay together. Returns how many hold frames. */
static uint32_t order_blocks(void)
{
    struct block *blocks = plan->blocks;
    qsort(blocks, plan->count, sizeof *blocks, by_address);
    uint32_t frames = 0;
    for (uint32_t first = 0; frames < plan->count && blocks[first].life == FRAME_LIFE;
         first = frames) {
        uint16_t rank = blocks[first].rank;
        while (++frames < plan->count && blocks[frames].life == FRAME_LIFE &&
               blocks[frames].address + BLOCK == blocks[frames - 1].address)
            rank = blocks[frames].rank < rank ? blocks[frames].rank : rank;
        for (uint32_t i = first; i < frames; i++)
            blocks[i].rank = rank;
    }
    qsort(blocks, plan->count, sizeof *blocks, by_rank);
    return frames;
}

static uint16_t add_part(const struct block *block)
{
    parts[places] = (struct iovec){(void *)block->address, BLOCK};
    return places++;
}

static void lay_out_copies(uint32_t frames)
{
    struct block *blocks = plan->blocks;
    places = 0;
    for (uint32_t step = 0; step < frames + COPIES - 1; step++)
        for (uint32_t copy = 0; copy < COPIES && copy <= step; copy++)
            if (step - copy < frames)
                blocks[step - copy].copies[copy] = add_part(&blocks[step - copy]);
    for (uint32_t i = frames; i < plan->count; i++)
        blocks[i].copies[BEFORE] = blocks[i].copies[MAIN] = blocks[i].copies[AFTER] =
            add_part(&blocks[i]);
}

static void drop_block(const void *address)
{
    for (uint32_t i = 0; i < plan->count; i++)
        if (plan->blocks[i].address == (uintptr_t)address)
            plan->blocks[i].address = 0;
}

static void make_copies(void)
{
    for (size_t at = 0, copied; at < places; at += copied ? copied : 1) {
        size_t count = places - at < IOV_MAX ? places - at : IOV_MAX;
        copied = kp_gather(data[at], parts + at, count, count * BLOCK) / BLOCK;
        /* A pipe takes a page or nothing, so the fault may have been a later block's. */
        if (!copied && !kp_gather(data[at], parts + at, 1, BLOCK))
            drop_block(parts[at].iov_base);
    }
}

struct kp_memory_reader *kp_snapshot_reader(uint32_t thread)
{
    static uint64_t taken;
    plan = plans;
    for (size_t i = 1; i < sizeof plans / sizeof *plans && plan->thread != thread; i++)
        if (plans[i].thread == thread || plans[i].taken < plan->taken)
            plan = &plans[i];
    if (plan->thread != thread)
        plan->count = 0;
    plan->thread = thread;
    plan->taken = ++taken;
    plan->number++;
    forget_old_blocks();
    lay_out_copies(order_blocks());
    make_copies();
    memset(by_hash, 0, sizeof by_hash);
    for (struct block *block = plan->blocks; block < plan->blocks + plan->count; block++)
        if (block->address)
            *slot_of(block->address) = block;
    reads = 0;
    reader = (struct kp_memory_reader){.copy = copy_from_snapshot};
    return &reader;
}
