#include "preload/output/output.h"

#include "preload/base/clock.h"
#include "preload/base/local.h"
#include "preload/base/message.h"
#include "preload/base/settings.h"
#include "preload/base/worker.h"
#include "preload/output/spool.h"

#include <inttypes.h>
#include <string.h>

enum {
    ROUND_NS = 50 * 1000 * 1000,
    CHUNK_NS = 200 * 1000 * 1000,  /* about what a process that is killed can lose */
    CLOSE_NS = 1000 * 1000 * 1000, /* for the last device records to arrive */
    PATIENCE_NS = 2000 * 1000 * 1000,
    DISK_LIMIT_SECONDS = 10,
};

static struct kp_writer writer;
static kp_drain *drain;
static uint64_t launches;
static _Atomic uint64_t rounds, close_at;

/* Counts the requests to finish and to resume, so it is odd while the trace is to be finished. */
static _Atomic unsigned turn;
static atomic_bool names_file_at_end;

static void add_end(void)
{
    /* In a chunk of its own, which can be taken back. */
    kp_writer_flush(&writer);
    kp_writer_add(&writer, KP_RECORD_END, &(struct kp_end_record){kp_now()}, 1);
    kp_writer_flush(&writer);
}

static void see_written(void)
{
    if (!kp_spool_finish(DISK_LIMIT_SECONDS))
        kp_say("gave up waiting for the disk; the trace is incomplete");
    else if (names_file_at_end && !writer.error && kp_spool_path() && !kp_settings()->quiet)
        kp_say("recorded %" PRIu64 " launch%s. Next: kprobe report %s", launches,
               launches == 1 ? "" : "es", kp_spool_path());
}

static void encode_round(bool last)
{
    (void)last;
    static uint64_t flushed_at;
    static unsigned turn_taken;
    static bool closed; /* for good, ahead of the program's end */

    unsigned turn_due = turn;
    bool finishes = turn_due % 2, is_new_turn = turn_due != turn_taken;
    if (is_new_turn && turn_taken % 2 && !closed && !writer.error) {
        kp_spool_take_back();
        writer.sequence--;
    }
    turn_taken = turn_due;
    if (finishes ? !is_new_turn : kp_spool_is_full())
        return;
    launches += drain(&writer);
    rounds++;

    uint64_t now = kp_clock(CLOCK_MONOTONIC_COARSE);
    if (!closed && (finishes || (close_at && now >= close_at))) {
        add_end();
        closed = !finishes;
    }
    if (finishes || now - flushed_at >= CHUNK_NS) {
        kp_writer_flush(&writer);
        flushed_at = now;
    }
    if (writer.error && kp_spool_path() && kp_session_abandon())
        kp_say("cannot encode the trace: %s; recording has stopped", strerror(writer.error));
    if (is_new_turn)
        see_written();
}

static struct kp_worker worker = {
    .name = "kprobe-encode", .period_ns = ROUND_NS, .round = encode_round};

bool kp_output_start(kp_drain *source)
{
    drain = source;
    kp_writer_init(&writer, kp_spool_sink, &writer, 0);
    return !writer.error && kp_spool_start() && kp_worker_start(&worker);
}

void kp_output_wake(void)
{
    kp_worker_wake(&worker);
}

bool kp_output_catch_up(void)
{
    static _Atomic uint64_t stuck_in = UINT64_MAX;
    /* The round in progress may have looked at this thread's records already. */
    uint64_t round = rounds, deadline = kp_clock(CLOCK_MONOTONIC_COARSE) + PATIENCE_NS;
    while (rounds < round + 2) {
        if (kp_spool_is_full() || kp_session_state != KP_RECORDING || rounds == stuck_in)
            return false;
        if (kp_clock(CLOCK_MONOTONIC_COARSE) > deadline)
            stuck_in = rounds;
        kp_output_wake();
        kp_worker_yield();
    }
    return true;
}

void kp_output_close_soon(void)
{
    if (!close_at)
        close_at = kp_clock(CLOCK_MONOTONIC_COARSE) + CLOSE_NS;
}

static void take_turn(bool names_file)
{
    names_file_at_end = names_file;
    turn++;
    kp_worker_await(&worker, DISK_LIMIT_SECONDS + 1);
}

void kp_output_finish(bool names_file)
{
    take_turn(names_file);
}

void kp_output_resume(void)
{
    take_turn(false);
}
