#include "preload/journal.h"

#include "preload/id_cache.h"
#include "preload/output.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    QUEUE_LIMIT = 8 << 20, /* bytes of each kind that may wait for a slow disk */
    BACKLOG = 2 << 20,     /* from here on the encoder is given time to catch up */
    CACHE_SLOTS = 1 << 17,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kp_bytes queues[KP_RECORD_KINDS];
static uint32_t last_ids[KP_RECORD_KINDS];
static uint64_t dropped;
static struct kp_id_slot slots[CACHE_SLOTS];
static struct kp_id_cache cache = {slots, CACHE_SLOTS, 0};

static uint8_t *claim(enum kp_record_kind kind, size_t size)
{
    struct kp_bytes *queue = &queues[kind];
    uint8_t *room = queue->size + size <= QUEUE_LIMIT ? kp_bytes_reserve(queue, size) : NULL;
    queue->failed = false;
    if (room)
        queue->size += size;
    return room;
}

static uint32_t intern(enum kp_record_kind kind, uint64_t key, const void *data, size_t size)
{
    pthread_mutex_lock(&lock);
    uint32_t id = kp_id_cache_get(&cache, key);
    bool terminate = kind == KP_RECORD_STRING;
    uint8_t *room = id ? NULL : claim(kind, size + terminate);
    if (room) {
        memcpy(room, data, size);
        if (terminate)
            room[size] = 0;
        id = ++last_ids[kind];
        kp_id_cache_put(&cache, key, id);
    }
    dropped += !id;
    pthread_mutex_unlock(&lock);
    return id;
}

uint32_t kp_journal_string(const char *text)
{
    if (!text)
        return 0;
    size_t size = strnlen(text, KP_MAX_STRING_SIZE - 1);
    return intern(KP_RECORD_STRING, kp_hash_bytes(KP_RECORD_STRING, text, size), text, size);
}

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
    return intern(kind, key, record, schema->record_size);
}

void kp_journal_add(enum kp_record_kind kind, const void *records, size_t count)
{
    size_t size = count * kp_schemas[kind].record_size;
    pthread_mutex_lock(&lock);
    uint8_t *room = claim(kind, size);
    if (room)
        memcpy(room, records, size);
    else
        dropped += count;
    bool behind = queues[kind].size >= BACKLOG;
    pthread_mutex_unlock(&lock);
    if (behind)
        kp_output_catch_up();
}

void kp_journal_count_drops(uint64_t count)
{
    pthread_mutex_lock(&lock);
    dropped += count;
    pthread_mutex_unlock(&lock);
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

uint32_t kp_journal_recall(uint64_t key)
{
    pthread_mutex_lock(&lock);
    uint32_t id = kp_id_cache_get(&cache, key);
    pthread_mutex_unlock(&lock);
    return id;
}

void kp_journal_remember(uint64_t key, uint32_t id)
{
    pthread_mutex_lock(&lock);
    kp_id_cache_put(&cache, key, id);
    pthread_mutex_unlock(&lock);
}

void kp_journal_drain(struct kp_writer *writer)
{
    static struct kp_bytes taken[KP_RECORD_KINDS];

    pthread_mutex_lock(&lock);
    for (int kind = KP_RECORD_STRING; kind < KP_RECORD_KINDS; kind++) {
        struct kp_bytes empty = taken[kind];
        taken[kind] = queues[kind];
        queues[kind] = empty;
    }
    writer->dropped += dropped;
    dropped = 0;
    pthread_mutex_unlock(&lock);

    /* A kind refers only to itself and to the kinds numbered before it. */
    for (int kind = KP_RECORD_STRING; kind < KP_RECORD_KINDS; kind++) {
        kp_writer_add(writer, kind, taken[kind].data,
                      taken[kind].size / kp_schemas[kind].record_size);
        taken[kind].size = 0;
    }
}
