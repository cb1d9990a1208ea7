/* A bounded map from 64-bit hashes to trace ids.
 *
 * The hash is the identity: at the sizes here, two different things share one about once in 10^9
 * runs. When the map fills it forgets everything; the cost is a repeated definition in the trace.
 * Zeroed slots make an empty cache.
 */
#pragma once

#include "preload/base/hot.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Hash seeds, which let different kinds of key share a cache. */
enum kp_key_kind {
    KP_KEY_KERNEL = 0x200,
    KP_KEY_SHAPE = 0x300,
    KP_KEY_STREAM = 0x400,
    KP_KEY_DEVICE = 0x500,
    KP_KEY_INTERPRETED = 0x600,
    KP_KEY_GRAPH = 0x700,
    KP_KEY_SOURCE = 0x800,
    KP_KEY_LABEL = 0x900,
};

struct kp_id_slot {
    uint64_t key;
    uint32_t id; /* 0 marks a free slot */
};

struct kp_id_cache {
    struct kp_id_slot *slots;
    size_t capacity; /* a power of two */
    size_t used;
    size_t room; /* if there are more slots than `capacity`, it grows each time it fills */
};

static inline uint64_t kp_hash(uint64_t hash, uint64_t value)
{
    unsigned __int128 product =
        (unsigned __int128)((hash * 0x9e3779b97f4a7c15) ^ value ^ 0x2545f4914f6cdd1d) *
        0xd6e8feb86659fd93;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t kp_hash_bytes(uint64_t hash, const void *data, size_t size)
{
    const char *at = data;
    uint64_t word;
    for (hash = kp_hash(hash, size); size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = kp_hash(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | (unsigned char)*at++;
    return kp_hash(hash, word);
}

static inline struct kp_id_slot *kp_id_cache_slot(const struct kp_id_cache *cache, uint64_t key)
{
    size_t at = key & (cache->capacity - 1);
    while (KP_UNLIKELY(cache->slots[at].key != key) && cache->slots[at].id)
        at = (at + 1) & (cache->capacity - 1);
    return &cache->slots[at];
}

static inline uint32_t kp_id_cache_get(const struct kp_id_cache *cache, uint64_t key)
{
    return kp_id_cache_slot(cache, key)->id;
}

static inline void kp_id_cache_put(struct kp_id_cache *cache, uint64_t key, uint32_t id)
{
    if (!id)
        return;
    if (cache->used >= cache->capacity / 4 * 3) {
        memset(cache->slots, 0, cache->capacity * sizeof *cache->slots);
        cache->used = 0;
        if (4 * cache->capacity <= cache->room)
            cache->capacity *= 4;
    }
    struct kp_id_slot *slot = kp_id_cache_slot(cache, key);
    cache->used += !slot->id;
    *slot = (struct kp_id_slot){key, id};
}
