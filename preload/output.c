#include "preload/output.h"

#include "preload/message.h"
#include "preload/recorder.h"
#include "preload/session.h"
#include "preload/settings.h"
#include "preload/thread.h"
#include "preload/trace_file.h"
#include "preload/worker.h"

#include <inttypes.h>

enum {
    ROUND_NS = 50 * 1000 * 1000,
    CHUNK_NS = 200 * 1000 * 1000, /* about what a process that is killed can lose */
    EXIT_LIMIT_SECONDS = 10,
};

static struct kp_trace_file file;
static struct kp_writer writer;
static uint64_t launches;

static void write_round(bool last)
{
    static bool opened;
    static uint64_t flushed_at;

    if (!opened) {
        opened = true;
        kp_writer_init(&writer, kp_trace_file_sink, &file, 0);
        if (!writer.error)
            writer.error = kp_trace_file_create(&file);
    }
    launches += kp_threads_drain(&writer);

    if (last)
        kp_writer_add(&writer, KP_RECORD_END, &(struct kp_end_record){kp_now()}, 1);
    uint64_t now = kp_clock(CLOCK_MONOTONIC_COARSE);
    if (last || now - flushed_at >= CHUNK_NS) {
        kp_writer_flush(&writer);
        flushed_at = now;
    }
    if (writer.error && kp_session_abandon())
        kp_say("cannot write %s: %s; recording has stopped", file.path, strerror(writer.error));
}

static struct kp_worker worker = {
    .name = "kprobe-write", .period_ns = ROUND_NS, .round = write_round};

bool kp_output_start(void)
{
    return kp_worker_start(&worker);
}

void kp_output_wake(void)
{
    kp_worker_wake(&worker);
}

void kp_output_finish(void)
{
    if (!kp_worker_stop(&worker, EXIT_LIMIT_SECONDS))
        kp_say("gave up waiting for the disk; the trace is incomplete");
    else if (!writer.error && !kp_settings()->quiet)
        kp_say("recorded %" PRIu64 " launch%s. Next: kprobe report %s", launches,
               launches == 1 ? "" : "es", kp_trace_file_short_path(&file));
}
