/* Streams a .kpt file's records to a visitor, in file order.
 *
 * The reader checks framing, checksums and limits; whether ids and times make sense is for the
 * visitor.
 */
#pragma once

#include "trace/schema.h"

#include <stdbool.h>
#include <stdio.h>

/* Records are valid during the call. Strings come as kp_writer_add takes them. Returning false
 * declares the records invalid and ends the reading. */
typedef bool kp_visitor(void *context, enum kp_record_kind kind, const void *records, size_t count);

enum kp_read_status {
    KP_READ_WHOLE,   /* every byte belonged to a good chunk */
    KP_READ_CUT,     /* the file ends inside a chunk */
    KP_READ_DAMAGED, /* a chunk fails its checksum, is out of sequence or exceeds the limit */
    /* With the rest, what the visitor was given is not to be used. */
    KP_READ_INVALID, /* a chunk is intact, but its contents break the format */
    KP_READ_EMPTY,
    KP_READ_FOREIGN,
    KP_READ_NEWER,
    KP_READ_FAILED, /* see errno */
};

struct kp_read_result {
    enum kp_read_status status;
    uint32_t version;
    uint64_t chunks, dropped; /* over the good chunks */
    uint64_t offset;          /* where they end */
};

struct kp_read_result kp_read_trace(FILE *file, kp_visitor *visit, void *context);
