#include "preload/output/spool.h"

#include "preload/base/local.h"
#include "preload/base/message.h"
#include "preload/base/worker.h"
#include "preload/output/trace_file.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

enum {
    SPOOL_LIMIT = 8 << 20,
    IDLE_NS = 900 * 1000 * 1000,
};

/* Precedes each chunk that waits. One of no size takes the chunk before it back. */
struct label {
    uint64_t size, records;
};

/* Not from malloc, whose lock may be held by a thread that a signal has stopped. */
struct backlog {
    uint8_t *data;
    size_t size, capacity;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct backlog waiting;
static atomic_bool finishing;
static _Atomic size_t unwritten;
static _Atomic int error;
static struct kp_trace_file file;
/* Under the lock, since a ThreadSanitizer in the program does not see our atomics. */
static const char *short_path;
static uint64_t chunks_written, records_lost;

static bool is_out_of_room(void)
{
    return file.inode && (error == ENOSPC || error == EDQUOT || error == EFBIG);
}

static void write_chunk(const uint8_t *chunk, size_t size)
{
    /* Made with its first chunk, so that no reader finds it empty for long. */
    if (!*file.path) {
        error = kp_trace_file_create(&file);
        pthread_mutex_lock(&lock);
        short_path = kp_trace_file_short_path(&file);
        pthread_mutex_unlock(&lock);
    }
    if (!error)
        error = size ? kp_trace_file_append(&file, chunk, size) : kp_trace_file_take_back(&file);
    if (!error)
        chunks_written += size ? 1 : -1;
    else if (is_out_of_room())
        kp_say("cannot write %s: %s; from here on, records are only counted", file.path,
               strerror(error));
    else if (kp_session_abandon())
        kp_say("cannot write %s: %s; recording has stopped", file.path, strerror(error));
}

/* An empty chunk that holds the count takes the place of the one that was torn. */
static void write_loss(void)
{
    struct kp_writer writer;
    kp_writer_init(&writer, kp_descriptor_sink, &file.descriptor, chunks_written);
    writer.dropped = records_lost;
    bool trimmed = kp_trace_file_trim(&file) == 0;
    if (trimmed)
        kp_writer_flush(&writer);
    if (!trimmed || writer.error)
        kp_say("%" PRIu64 " records were lost, and the trace has no room to say so", records_lost);
    kp_writer_deinit(&writer);
}

static void write_round(bool last)
{
    (void)last;
    bool finishes = atomic_exchange(&finishing, false);
    pthread_mutex_lock(&lock);
    struct backlog taken = waiting;
    waiting = (struct backlog){0};
    pthread_mutex_unlock(&lock);

    struct label label;
    for (size_t at = 0; at < taken.size; at += sizeof label + label.size) {
        memcpy(&label, taken.data + at, sizeof label);
        if (!error)
            write_chunk(taken.data + at + sizeof label, label.size);
        records_lost += error ? label.records : 0;
        unwritten -= label.size;
    }
    if (taken.data)
        munmap(taken.data, taken.capacity);
    if (finishes && is_out_of_room())
        write_loss();
}

static struct kp_worker worker = {
    .name = "kprobe-write", .period_ns = IDLE_NS, .round = write_round};

bool kp_spool_start(void)
{
    return kp_worker_start(&worker);
}

static bool make_room(size_t size)
{
    if (waiting.size + size <= waiting.capacity)
        return true;
    size_t capacity = 2 * (waiting.size + size);
    uint8_t *data =
        mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return false;
    if (waiting.data) {
        memcpy(data, waiting.data, waiting.size);
        munmap(waiting.data, waiting.capacity);
    }
    waiting = (struct backlog){data, waiting.size, capacity};
    return true;
}

static bool add(struct label label, const void *data)
{
    pthread_mutex_lock(&lock);
    bool fits = make_room(sizeof label + label.size);
    if (fits) {
        memcpy(mempcpy(waiting.data + waiting.size, &label, sizeof label), data, label.size);
        waiting.size += sizeof label + label.size;
        unwritten += label.size;
    }
    pthread_mutex_unlock(&lock);
    kp_worker_wake(&worker);
    return fits;
}

int kp_spool_sink(void *context, const void *data, size_t size)
{
    const struct kp_writer *writer = context;
    return add((struct label){size, writer->events + writer->dropped}, data) ? 0 : ENOMEM;
}

void kp_spool_take_back(void)
{
    add((struct label){0}, "");
}

bool kp_spool_is_full(void)
{
    return unwritten >= SPOOL_LIMIT;
}

bool kp_spool_finish(int limit_seconds)
{
    finishing = true;
    return kp_worker_await(&worker, limit_seconds);
}

const char *kp_spool_path(void)
{
    pthread_mutex_lock(&lock);
    const char *path = short_path ? short_path : "";
    pthread_mutex_unlock(&lock);
    return error ? NULL : path;
}
