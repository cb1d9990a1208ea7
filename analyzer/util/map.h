/* A growing map from 64-bit keys to 32-bit values, of which 0 means "absent". Zeroed, it is empty.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct kp_map {
    uint64_t *keys;
    uint32_t *values;
    size_t capacity, count;
};

uint32_t kp_map_get(const struct kp_map *map, uint64_t key);
void kp_map_put(struct kp_map *map, uint64_t key, uint32_t value);

/* Numbers keys from 1 in the order of their first appearance. */
uint32_t kp_map_number(struct kp_map *map, uint64_t key);
void kp_map_deinit(struct kp_map *map);

/* Folds several values into a key. */
static inline uint64_t kp_mix(uint64_t key, uint64_t value)
{
    key = (key * 0x9e3779b97f4a7c15 + value + 1) * 0xbf58476d1ce4e5b9;
    key = (key ^ key >> 31) * 0x94d049bb133111eb;
    return key ^ key >> 29;
}

uint64_t kp_mix_text(uint64_t key, const char *text);

#define KP_SCRATCH_MAP(name) __attribute__((cleanup(kp_map_deinit))) struct kp_map name = {0}
