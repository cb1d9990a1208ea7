/* Turns records into chunks and hands the bytes to a sink.
 *
 * Records reach the file in the order they are added. The first failure is latched in `error`
 * (an errno value), after which nothing more is written: the file stays readable up to there.
 * All memory is allocated at the start, so writing never waits for the lock of malloc.
 */
#pragma once

#include "trace/bytes.h"
#include "trace/schema.h"

/* Stores all `size` bytes and returns 0, or returns an errno value. */
typedef int kp_sink(void *context, const void *data, size_t size);

struct kp_writer {
    kp_sink *sink;
    void *context;
    uint64_t sequence; /* of the next chunk; the file's header goes out before chunk 0 */
    uint64_t dropped;  /* records lost since the last chunk; the owner adds to it */
    int error;

    uint64_t events, first_time, last_time; /* of the current chunk's records that have a span */
    struct kp_bytes payload, section, scratch;
    struct ZSTD_CCtx_s *compressor;
    void *workspace; /* holds the compressor */
};

/* To append to a file, give the number of chunks it has as `sequence`. */
void kp_writer_init(struct kp_writer *writer, kp_sink *sink, void *context, uint64_t sequence);
void kp_writer_deinit(struct kp_writer *writer);

/* Strings are given back to back, each with its terminator, and `count` is their size in bytes. */
void kp_writer_add(struct kp_writer *writer, enum kp_record_kind kind, const void *records,
                   size_t count);

/* Ends the current chunk, if it holds anything. Large chunks end by themselves. */
void kp_writer_flush(struct kp_writer *writer);

/* A sink for the file descriptor that `context` points to. */
int kp_descriptor_sink(void *context, const void *data, size_t size);
