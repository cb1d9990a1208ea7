#include "preload/cuda/handles.h"

#include "preload/core/recorder.h"
#include "preload/cuda/driver_queries.h"
#include "preload/output/journal.h"

#include <pthread.h>

enum {
    FACT_SLOTS = 1 << 16
};

KP_HOT_DATA _Atomic uint64_t kp_kernel_generation, kp_stream_generation;

/* What only the call that made a handle tells. The journal's cache would forget it whenever new
 * shapes or names have filled it; this one grows only with the number of distinct handles. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kp_id_slot slots[FACT_SLOTS];
static struct kp_id_cache facts = {slots, FACT_SLOTS, 0};

static void remember(enum kp_key_kind kind, uint64_t handle, uint32_t fact)
{
    pthread_mutex_lock(&lock);
    kp_id_cache_put(&facts, kp_hash(kind, handle), fact);
    pthread_mutex_unlock(&lock);
}

static uint32_t recall(enum kp_key_kind kind, uint64_t handle)
{
    pthread_mutex_lock(&lock);
    uint32_t fact = kp_id_cache_get(&facts, kp_hash(kind, handle));
    pthread_mutex_unlock(&lock);
    return fact;
}

void kp_note_kernel_name(uint64_t kernel, const char *name)
{
    if (!kp_can_query_names)
        remember(KP_KEY_KERNEL, kernel, kp_journal_string(name));
}

void kp_note_kernel_alias(uint64_t kernel, uint64_t original)
{
    if (!kp_can_query_names)
        remember(KP_KEY_KERNEL, kernel, recall(KP_KEY_KERNEL, original));
}

void kp_note_stream(uint64_t stream, bool non_blocking)
{
    remember(KP_KEY_STREAM, stream, non_blocking ? KP_STREAM_INDEPENDENT : KP_STREAM_BLOCKING);
}

uint32_t kp_shape_id_slow(uint64_t kernel, const uint32_t *sizes)
{
    uint64_t start = kp_now();
    struct kp_shape_record shape = {
        .name = kp_can_query_names ? kp_journal_string(kp_query_kernel_name(kernel))
                                   : recall(KP_KEY_KERNEL, kernel),
        .grid = {sizes[0], sizes[1], sizes[2]},
        .block = {sizes[3], sizes[4], sizes[5]},
        .shared_bytes = sizes[6],
    };
    uint32_t id = kp_journal_define(KP_RECORD_SHAPE, &shape);
    kp_record_own_time(start);
    return id;
}

uint32_t kp_stream_id_slow(uint64_t context, uint64_t stream, uint32_t thread)
{
    uint64_t start = kp_now();
    struct kp_stream_record record = {
        .context = context ? context : kp_query_context(),
        .handle = stream,
        .thread = stream == KP_PER_THREAD_STREAM ? thread : 0,
        .kind = KP_STREAM_BLOCKING,
        .device = kp_query_device(),
    };
    if (stream == KP_LEGACY_STREAM)
        record.kind = KP_STREAM_LEGACY;
    else if (kp_is_late ? stream != KP_PER_THREAD_STREAM && kp_query_non_blocking(stream)
                        : recall(KP_KEY_STREAM, stream) == KP_STREAM_INDEPENDENT)
        record.kind = KP_STREAM_INDEPENDENT;
    /* Under a second id it would be a second stream. Those of threads may come without end. */
    uint64_t identity = kp_hash(kp_hash(record.context, stream), record.device << 8 | record.kind);
    uint32_t id = record.thread ? 0 : recall(KP_KEY_STREAM + 1, identity);
    if (!id)
        id = kp_journal_define(KP_RECORD_STREAM, &record);
    if (!record.thread)
        remember(KP_KEY_STREAM + 1, identity, id);
    kp_record_own_time(start);
    return id;
}
