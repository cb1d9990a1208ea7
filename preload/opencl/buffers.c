#include "preload/opencl/buffers.h"

#include "preload/base/id_cache.h"

#include <pthread.h>

enum {
    RETAINED_SLOTS = 1 << 14,
    MOST_MAPPINGS = 256
};

/* Nothing is called with it held. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The number of references to each buffer that has ever had more than one. */
static struct kp_id_slot slots[RETAINED_SLOTS];
static struct kp_id_cache references = {slots, RETAINED_SLOTS, 0};

static struct kp_cl_mapping mappings[MOST_MAPPINGS];
static size_t mapping_count;

void kp_cl_retain_buffer(uint64_t buffer)
{
    uint64_t key = kp_hash(0, buffer);
    pthread_mutex_lock(&lock);
    uint32_t count = kp_id_cache_get(&references, key);
    kp_id_cache_put(&references, key, count ? count + 1 : 2);
    pthread_mutex_unlock(&lock);
}

bool kp_cl_release_buffer(uint64_t buffer)
{
    uint64_t key = kp_hash(0, buffer);
    pthread_mutex_lock(&lock);
    uint32_t count = kp_id_cache_get(&references, key);
    if (count > 1)
        kp_id_cache_put(&references, key, count - 1);
    pthread_mutex_unlock(&lock);
    return count <= 1;
}

void kp_cl_note_mapping(struct kp_cl_mapping mapping)
{
    pthread_mutex_lock(&lock);
    mapping_count -= mapping_count == MOST_MAPPINGS;
    mappings[mapping_count++] = mapping;
    pthread_mutex_unlock(&lock);
}

struct kp_cl_mapping kp_cl_end_mapping(uint64_t address)
{
    struct kp_cl_mapping found = {0};
    pthread_mutex_lock(&lock);
    for (size_t i = mapping_count; i-- && !found.address;)
        if (mappings[i].address == address) {
            found = mappings[i];
            mappings[i] = mappings[--mapping_count];
        }
    pthread_mutex_unlock(&lock);
    return found;
}

bool kp_cl_is_mapped(uint64_t address)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < mapping_count; i++)
        found |= address - mappings[i].address < mappings[i].bytes;
    pthread_mutex_unlock(&lock);
    return found;
}
