#include "analyzer/util/map.h"

#include "analyzer/util/memory.h"

#include <string.h>

static size_t find_slot(const struct kp_map *map, uint64_t key)
{
    /* Runs of consecutive keys, such as correlation ids, stay together in the cache. */
    size_t slot = ((kp_mix(0, key >> 3) << 3) + (key & 7)) & (map->capacity - 1);
    while (map->values[slot] && map->keys[slot] != key)
        slot = (slot + 1) & (map->capacity - 1);
    return slot;
}

uint32_t kp_map_get(const struct kp_map *map, uint64_t key)
{
    return map->capacity ? map->values[find_slot(map, key)] : 0;
}

static void store(struct kp_map *map, uint64_t key, uint32_t value)
{
    size_t slot = find_slot(map, key);
    map->count += !map->values[slot];
    map->keys[slot] = key;
    map->values[slot] = value;
}

void kp_map_put(struct kp_map *map, uint64_t key, uint32_t value)
{
    if (map->count >= map->capacity / 8 * 5) {
        struct kp_map larger = {.capacity = map->capacity ? 2 * map->capacity : 64};
        larger.keys = kp_checked(calloc(larger.capacity, sizeof *larger.keys));
        larger.values = kp_checked(calloc(larger.capacity, sizeof *larger.values));
        for (size_t slot = 0; slot < map->capacity; slot++)
            if (map->values[slot])
                store(&larger, map->keys[slot], map->values[slot]);
        struct kp_map smaller = *map;
        *map = larger;
        kp_map_deinit(&smaller);
    }
    store(map, key, value);
}

uint32_t kp_map_number(struct kp_map *map, uint64_t key)
{
    uint32_t number = kp_map_get(map, key);
    if (!number)
        kp_map_put(map, key, number = (uint32_t)map->count + 1);
    return number;
}

void kp_map_deinit(struct kp_map *map)
{
    free(map->keys);
    free(map->values);
    *map = (struct kp_map){0};
}

uint64_t kp_mix_text(uint64_t key, const char *text)
{
    size_t size = strlen(text);
    uint64_t word;
    for (; size >= sizeof word; size -= sizeof word, text += sizeof word) {
        memcpy(&word, text, sizeof word);
        key = kp_mix(key, word);
    }
    for (word = 0; size--;)
        word = word << 8 | (unsigned char)text[size];
    return kp_mix(key, word);
}
