#include "preload/spool.h"

#include "preload/message.h"
#include "preload/session.h"
#include "preload/trace_file.h"
#include "preload/worker.h"

#include <errno.h>
#include <string.h>

enum {
    SPOOL_LIMIT = 8 << 20,
    IDLE_NS = 900 * 1000 * 1000,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kp_bytes waiting;
static _Atomic size_t unwritten;
static _Atomic int error;
static struct kp_trace_file file;

static void write_round(bool last)
{
    (void)last;
    if (error)
        return;
    pthread_mutex_lock(&lock);
    struct kp_bytes taken = waiting;
    waiting = (struct kp_bytes){0};
    pthread_mutex_unlock(&lock);

    /* Made with its first chunk, so that no reader finds it empty for long. */
    if (taken.size && !*file.path)
        error = kp_trace_file_create(&file);
    if (taken.size && !error)
        error = kp_trace_file_append(&file, taken.data, taken.size);
    unwritten -= taken.size;
    kp_bytes_deinit(&taken);
    if (error && kp_session_abandon())
        kp_say("cannot write %s: %s; recording has stopped", file.path, strerror(error));
}

static struct kp_worker worker = {
    .name = "kprobe-write", .period_ns = IDLE_NS, .round = write_round};

bool kp_spool_start(void)
{
    return kp_worker_start(&worker);
}

int kp_spool_sink(void *context, const void *data, size_t size)
{
    (void)context;
    pthread_mutex_lock(&lock);
    kp_bytes_append(&waiting, data, size);
    bool failed = waiting.failed;
    unwritten += size;
    pthread_mutex_unlock(&lock);
    kp_worker_wake(&worker);
    return failed ? ENOMEM : error;
}

bool kp_spool_is_full(void)
{
    return unwritten >= SPOOL_LIMIT;
}

bool kp_spool_finish(int limit_seconds)
{
    return kp_worker_stop(&worker, limit_seconds);
}

const char *kp_spool_path(void)
{
    return error ? NULL : kp_trace_file_short_path(&file);
}
