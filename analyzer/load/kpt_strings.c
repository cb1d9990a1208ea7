#include "analyzer/load/kpt_strings.h"

#include <string.h>
#include <zstd.h>

enum {
    PLAIN_BYTES = 1 << 20, /* most traces have less, and need all of it */
    BLOCK_BYTES = 1 << 12, /* enough to compress well, and little to intern for one string's sake */
    COMPRESSION_LEVEL = 1,
};

static void intern(struct kp_string_table *table, struct kp_timeline *timeline,
                   struct kp_string_block *block, const char *text)
{
    bool is_last = block == &table->blocks.items[table->blocks.count - 1];
    size_t count = (is_last ? table->count + 1 : block[1].first) - block->first;
    block->strings = KP_NEW(&table->pool, const char *, count);
    for (size_t i = 0; i < count; i++, text += strlen(text) + 1)
        block->strings[i] = kp_intern(timeline, text);
}

/* With room for the worst case, zstd fails only for want of memory. */
static void pack(struct kp_string_table *table, struct kp_string_block *block, const char *text)
{
    KP_SCRATCH(scratch);
    if (!table->compressor)
        table->compressor = kp_checked(ZSTD_createCCtx());
    size_t room = ZSTD_compressBound(block->size);
    char *packed = KP_NEW(&scratch, char, room);
    size_t size =
        ZSTD_compressCCtx(table->compressor, packed, room, text, block->size, COMPRESSION_LEVEL);
    kp_checked(ZSTD_isError(size) ? NULL : packed);
    block->packed = memcpy(KP_NEW(&table->pool, char, size), packed, size);
    block->packed_size = (uint32_t)size;
}

void kp_add_strings(struct kp_string_table *table, struct kp_timeline *timeline, const char *text,
                    size_t size)
{
    for (const char *end = text + size, *at = text; text < end; text = at) {
        struct kp_string_block *block =
            KP_PUSH_IN(&table->pool, table->blocks, (struct kp_string_block){table->count + 1});
        bool is_needed = !table->may_pack || table->bytes < PLAIN_BYTES;
        for (; at < end && at - text < BLOCK_BYTES; at += strlen(at) + 1, table->count++)
            is_needed |= timeline->wanted_range && strcmp(at, timeline->wanted_range) == 0;
        block->size = (uint32_t)(at - text);
        table->bytes += block->size;
        if (is_needed)
            intern(table, timeline, block, text);
        else
            pack(table, block, text);
    }
}

static struct kp_string_block *block_of(const struct kp_string_table *table, size_t id)
{
    size_t low = 0, high = table->blocks.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (table->blocks.items[middle].first <= id)
            low = middle;
        else
            high = middle;
    }
    return &table->blocks.items[low];
}

const char *kp_string_at(struct kp_string_table *table, struct kp_timeline *timeline, size_t id)
{
    struct kp_string_block *block = block_of(table, id);
    if (!block->strings) {
        KP_SCRATCH(scratch);
        char *text = KP_NEW(&scratch, char, block->size);
        size_t size = ZSTD_decompress(text, block->size, block->packed, block->packed_size);
        intern(table, timeline, block, kp_checked(ZSTD_isError(size) ? NULL : text));
    }
    return block->strings[id - block->first];
}

const char *kp_string_if_interned(const struct kp_string_table *table, size_t id)
{
    const struct kp_string_block *block = block_of(table, id);
    return block->strings ? block->strings[id - block->first] : NULL;
}

void kp_hand_over_strings(struct kp_string_table *table, struct kp_pool *pool)
{
    ZSTD_freeCCtx(table->compressor);
    table->compressor = NULL;
    KP_EACH (allocation, table->pool.allocations)
        kp_pool_adopt(pool, *allocation);
    free(table->pool.allocations.items);
    table->pool = (struct kp_pool){0};
}
