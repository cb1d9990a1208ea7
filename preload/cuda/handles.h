/* Turns the driver's kernel and stream handles into the trace's ids.
 *
 * Handles are reused once their object is gone. Cache keys therefore include a generation, which
 * every unload or destruction advances.
 */
#pragma once

#include "preload/base/hot.h"
#include "preload/base/id_cache.h"
#include "preload/cuda/launch.h"
#include "trace/records.h"

#include <stdatomic.h>
#include <stdbool.h>

extern _Atomic uint64_t kp_kernel_generation, kp_stream_generation;

KP_SLOW uint32_t kp_shape_id_slow(uint64_t kernel, const uint32_t *sizes);
KP_SLOW uint32_t kp_stream_id_slow(uint64_t context, uint64_t stream, uint32_t thread);

/* Asking the driver for a stream's flags would break a capture in progress on it. */
void kp_note_stream(uint64_t stream, bool non_blocking);

/* For drivers that cannot name a handle: look-ups tell us instead. */
void kp_note_kernel_name(uint64_t kernel, const char *name);
void kp_note_kernel_alias(uint64_t kernel, uint64_t original);

static inline uint32_t kp_shape_id(struct kp_id_cache *cache, uint64_t kernel,
                                   const uint32_t *sizes)
{
    uint64_t generation = KP_PEEK(kp_kernel_generation);
    uint64_t grid = (uint64_t)sizes[0] << 32 | (uint64_t)sizes[1] << 16 | sizes[2];
    uint64_t block =
        (uint64_t)sizes[6] << 36 | (uint64_t)sizes[3] << 24 | sizes[4] << 12 | sizes[5];
    /* Side by side rather than chained: the next clock read waits for all of this to finish. */
    uint64_t key = kp_hash(KP_KEY_SHAPE + (generation << 32), kernel) ^
                   kp_hash(KP_KEY_SHAPE + 1, grid) ^ kp_hash(KP_KEY_SHAPE + 2, block);
    uint32_t id = kp_id_cache_get(cache, key);
    if (!id)
        kp_id_cache_put(cache, key, id = kp_shape_id_slow(kernel, sizes));
    return id;
}

/* `context` counts only for the two default streams. Threads may share a cache. */
static inline uint32_t kp_stream_id(struct kp_id_cache *cache, uint64_t context, uint64_t stream,
                                    uint32_t thread)
{
    uint64_t generation = KP_PEEK(kp_stream_generation);
    uint64_t key = kp_hash(KP_KEY_STREAM + (generation << 32), stream) ^
                   kp_hash(KP_KEY_STREAM + 1 + ((uint64_t)thread << 32), context);
    uint32_t id = kp_id_cache_get(cache, key);
    if (!id)
        kp_id_cache_put(cache, key, id = kp_stream_id_slow(context, stream, thread));
    return id;
}
