#include "analyzer/load/read_ahead.h"

#include "analyzer/util/memory.h"
#include "trace/bytes.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BATCHES = 32, /* enough for the decoder to work on while the visitor adds up a part */
    SMALLEST_FILE = 1 << 18,
};

struct batch {
    enum kp_record_kind kind; /* 0 after the last */
    size_t count;
    long chunk_start;
    struct kp_bytes records;
};

struct conveyor {
    FILE *file;
    struct batch batches[BATCHES];
    sem_t empty, full;
    atomic_bool refused;

    /* The decoder's own. */
    size_t sent;
    long chunk_start, chunk_end;
    struct kp_read_result result;
    int error;
};

static void await(sem_t *semaphore)
{
    TEMP_FAILURE_RETRY(sem_wait(semaphore));
}

static bool send_batch(void *context, enum kp_record_kind kind, const void *records, size_t count)
{
    struct conveyor *conveyor = context;
    long position = ftell(conveyor->file);
    if (position != conveyor->chunk_end)
        conveyor->chunk_start = conveyor->chunk_end;
    conveyor->chunk_end = position;

    await(&conveyor->empty);
    struct batch *batch = &conveyor->batches[conveyor->sent++ % BATCHES];
    *batch = (struct batch){kind, count, conveyor->chunk_start, batch->records};
    batch->records.size = 0;
    if (count)
        kp_bytes_append(&batch->records, records, count * kp_schemas[kind].record_size);
    kp_checked(batch->records.failed ? NULL : batch);
    sem_post(&conveyor->full);
    return !conveyor->refused;
}

static void *decode(void *context)
{
    struct conveyor *conveyor = context;
    conveyor->result = kp_read_trace(conveyor->file, send_batch, conveyor);
    conveyor->error = errno;
    send_batch(conveyor, 0, NULL, 0);
    return NULL;
}

/* Returns where the chunk began whose records the visitor refused, if it did. */
static long receive(struct conveyor *conveyor, kp_visitor *visit, void *context)
{
    long offset = 0;
    for (size_t received = 0;; received++) {
        await(&conveyor->full);
        const struct batch *batch = &conveyor->batches[received % BATCHES];
        if (!batch->kind)
            return offset;
        if (!conveyor->refused && !visit(context, batch->kind, batch->records.data, batch->count)) {
            conveyor->refused = true;
            offset = batch->chunk_start;
        }
        sem_post(&conveyor->empty);
    }
}

struct kp_read_result kp_read_ahead(FILE *file, kp_visitor *visit, void *context)
{
    struct conveyor conveyor = {.file = file, .chunk_end = KP_HEADER_SIZE};
    sem_init(&conveyor.empty, 0, BATCHES);
    sem_init(&conveyor.full, 0, 0);
    struct stat status;
    pthread_t decoder;
    if (fstat(fileno(file), &status) != 0 || status.st_size < SMALLEST_FILE ||
        pthread_create(&decoder, NULL, decode, &conveyor) != 0)
        return kp_read_trace(file, visit, context);

    long offset = receive(&conveyor, visit, context);
    pthread_join(decoder, NULL);
    for (size_t i = 0; i < BATCHES; i++)
        kp_bytes_deinit(&conveyor.batches[i].records);
    if (conveyor.refused) {
        conveyor.result.status = KP_READ_INVALID;
        conveyor.result.offset = (uint64_t)offset;
    }
    errno = conveyor.error;
    return conveyor.result;
}
