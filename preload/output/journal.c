#include "preload/output/journal.h"

#include "preload/base/clock.h"
#include "preload/base/id_cache.h"
#include "preload/base/local.h"
#include "preload/base/message.h"
#include "preload/output/output.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    QUEUE_LIMIT = 8 << 20, /* bytes of each kind that may wait for a slow disk */
    BACKLOG = 2 << 20,     /* from here on the encoder is given time to catch up */
    CACHE_SLOTS = 1 << 17,
    DRAIN_PATIENCE_NS = 10 * 1000 * 1000,
};

/* Its memory never moves and `size` counts only whole records, so it can be read without the lock.
 */
struct queue {
    uint8_t *data;
    _Atomic size_t size;
    size_t drained;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct queue sides[2][KP_RECORD_KINDS];
static struct queue *queues = sides[0]; /* the side that is being filled */
static uint32_t last_ids[KP_RECORD_KINDS];
static _Atomic uint64_t dropped;
static struct kp_id_slot slots[CACHE_SLOTS];
static struct kp_id_cache cache = {slots, CACHE_SLOTS, 0};

/* Fails in a signal handler that has interrupted this very thread here, and then called exit. */
static bool enter(void)
{
    if (kp_local.in_journal)
        return false;
    kp_local.in_journal = true;
    pthread_mutex_lock(&lock);
    return true;
}

static void leave(void)
{
    pthread_mutex_unlock(&lock);
    kp_local.in_journal = false;
}

static bool append(enum kp_record_kind kind, const void *data, size_t size)
{
    struct queue *queue = &queues[kind];
    size_t at = KP_PEEK(queue->size), end = at + size + (kind == KP_RECORD_STRING);
    if (end > QUEUE_LIMIT)
        return false;
    if (!queue->data) {
        void *mapped = mmap(NULL, QUEUE_LIMIT, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (mapped == MAP_FAILED)
            return false;
        madvise(mapped, QUEUE_LIMIT, MADV_NOHUGEPAGE);
        queue->data = mapped;
    }
    memcpy(queue->data + at, data, size);
    if (kind == KP_RECORD_STRING)
        queue->data[at + size] = 0;
    atomic_store_explicit(&queue->size, end, memory_order_release);
    return true;
}

static uint32_t intern(enum kp_record_kind kind, uint64_t key, const void *data, size_t size)
{
    uint32_t id = 0;
    if (enter()) {
        id = kp_id_cache_get(&cache, key);
        if (!id && append(kind, data, size))
            kp_id_cache_put(&cache, key, id = ++last_ids[kind]);
        leave();
    }
    if (!id)
        dropped++;
    return id;
}

uint32_t kp_journal_string(const char *text)
{
    if (!text)
        return 0;
    size_t size = strnlen(text, KP_MAX_STRING_SIZE - 1);
    return intern(KP_RECORD_STRING, kp_hash_bytes(KP_RECORD_STRING, text, size), text, size);
}

void (*kp_journal_frame_watcher)(uint32_t id, const struct kp_frame_record *frame);

uint32_t kp_journal_define(enum kp_record_kind kind, const void *record)
{
    /* By column, since padding holds anything. */
    const struct kp_schema *schema = &kp_schemas[kind];
    uint64_t key = kind;
    for (size_t i = 0, columns = kp_schema_columns(schema); i < columns; i++) {
        uint64_t value = 0;
        memcpy(&value, (const char *)record + schema->columns[i].offset, schema->columns[i].width);
        key = kp_hash(key, value);
    }
    uint32_t id = intern(kind, key, record, schema->record_size);
    if (kind == KP_RECORD_FRAME && id && kp_journal_frame_watcher)
        kp_journal_frame_watcher(id, record);
    return id;
}

void kp_journal_add(enum kp_record_kind kind, const void *records, size_t count)
{
    bool kept = false, behind = false;
    if (enter()) {
        kept = append(kind, records, count * kp_schemas[kind].record_size);
        behind = KP_PEEK(queues[kind].size) >= BACKLOG;
        leave();
    }
    if (!kept)
        dropped += count;
    if (behind)
        kp_output_catch_up();
}

void kp_journal_count_drops(uint64_t count)
{
    dropped += count;
}

void kp_journal_property(const char *key, const char *format, ...)
{
    char *value;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&value, format, arguments);
    va_end(arguments);
    if (size < 0)
        return;
    struct kp_property_record record = {kp_journal_string(key), kp_journal_string(value)};
    kp_journal_add(KP_RECORD_PROPERTY, &record, 1);
    free(value);
}

void kp_warn(const char *kind, const char *format, ...)
{
    char text[KP_LONGEST_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    kp_say("%s", text);
    kp_journal_property("warning", "%s: %s", kind, text);
}

void kp_record_own_time(uint64_t start)
{
    int error = errno;
    uint32_t thread = kp_local.id ? kp_local.id : (uint32_t)gettid();
    uint64_t end = kp_now();
    /* The two ends may come from the tick clock and the real clock. */
    struct kp_overhead_record record = {start, end > start ? end - start : 0, thread,
                                        KP_OVERHEAD_PROBE};
    kp_journal_add(KP_RECORD_OVERHEAD, &record, 1);
    errno = error;
}

uint32_t kp_journal_recall(uint64_t key)
{
    if (!enter())
        return 0;
    uint32_t id = kp_id_cache_get(&cache, key);
    leave();
    return id;
}

void kp_journal_remember(uint64_t key, uint32_t id)
{
    if (!enter())
        return;
    kp_id_cache_put(&cache, key, id);
    leave();
}

void kp_journal_drain(struct kp_writer *writer)
{
    struct queue *taken = queues;
    struct timespec deadline = kp_lock_deadline(DRAIN_PATIENCE_NS);
    bool swapped = pthread_mutex_timedlock(&lock, &deadline) == 0;
    if (swapped) {
        queues = sides[taken == sides[0]];
        pthread_mutex_unlock(&lock);
    }
    writer->dropped += atomic_exchange(&dropped, 0);

    /* A kind refers only to itself and to the kinds numbered before it. */
    size_t sizes[KP_RECORD_KINDS];
    for (int kind = KP_RECORD_KINDS - 1; kind >= KP_RECORD_STRING; kind--)
        sizes[kind] = taken[kind].size;
    for (int kind = KP_RECORD_STRING; kind < KP_RECORD_KINDS; kind++) {
        struct queue *queue = &taken[kind];
        if (sizes[kind] > queue->drained)
            kp_writer_add(writer, kind, queue->data + queue->drained,
                          (sizes[kind] - queue->drained) / kp_schemas[kind].record_size);
        queue->drained = swapped ? 0 : sizes[kind];
        if (swapped)
            queue->size = 0;
    }
}
