/* A .kpt file's strings, by id.
 *
 * Any record may name any earlier string, and a program can give each of millions of ranges a name
 * of its own. So a table may hold strings compressed, in blocks, and intern a block's strings only
 * when one of them is asked for.
 */
#pragma once

#include "analyzer/model/timeline.h"

struct kp_string_block {
    size_t first; /* the id of its first string */
    const void *packed;
    uint32_t packed_size, size;
    const char **strings; /* NULL until they are interned */
};

/* Zeroed, it is empty, and interns each string as it comes. */
struct kp_string_table {
    bool may_pack;
    size_t count, bytes;
    KP_ARRAY(struct kp_string_block) blocks;
    struct kp_pool pool; /* owns all of it */
    struct ZSTD_CCtx_s *compressor;
};

/* They come back to back. A block that has the timeline's `wanted_range` is interned at once. */
void kp_add_strings(struct kp_string_table *table, struct kp_timeline *timeline, const char *text,
                    size_t size);

/* In these two, the id must be from 1 to the table's count. */
const char *kp_string_at(struct kp_string_table *table, struct kp_timeline *timeline, size_t id);
const char *kp_string_if_interned(const struct kp_string_table *table, size_t id);

/* No more will be added. The table lasts as long as this pool. */
void kp_hand_over_strings(struct kp_string_table *table, struct kp_pool *pool);
