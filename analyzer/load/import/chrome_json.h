/* Streams a file in Chrome's trace format, compressed or not, as flat records of the fields below.
 * Keys may come in any order, and the events may stand in a bare array. */
#pragma once

#include "analyzer/load/import/builder.h"

enum {
    KP_DEEPEST_JSON = 256,
    KP_LONGEST_JSON_TOKEN = 16 << 20,
};

enum kp_json_record {
    KP_JSON_EVENT,
    KP_JSON_DEVICE,
    KP_JSON_HEADER /* comes once, last */
};

enum kp_field {
    KP_FIELD_NONE,
    KP_FIELD_PHASE,
    KP_FIELD_CATEGORY,
    KP_FIELD_NAME,
    KP_FIELD_PID,
    KP_FIELD_TID,
    KP_FIELD_START,
    KP_FIELD_DURATION,
    KP_FIELD_CORRELATION,
    KP_FIELD_DEVICE,
    KP_FIELD_STREAM,
    KP_FIELD_BYTES,
    KP_FIELD_REGISTERS,
    KP_FIELD_SHARED_BYTES,
    KP_FIELD_CALL_STACK,
    KP_FIELD_AWAITED_STREAM,
    KP_FIELD_AWAITED_RECORD,
    KP_FIELD_GRID, /* and two more */
    KP_FIELD_BLOCK = KP_FIELD_GRID + 3,

    KP_FIELD_MULTIPROCESSORS = KP_FIELD_BLOCK + 3,
    KP_FIELD_THREADS_PER_MULTIPROCESSOR,
    KP_FIELD_WARP_SIZE,

    KP_FIELD_SCHEMA,
    KP_FIELD_HOST,
    KP_FIELD_DRIVER,
    KP_FIELD_RANK,
    KP_FIELD_WORLD_SIZE,
    KP_FIELDS
};

/* `fields` holds strings and numbers alike as text, and NULL for what the record lacks. It lasts
 * for the call. Returning false ends the reading. So does a refusal made meanwhile, which is given
 * its place in the file. */
typedef bool kp_json_visitor(void *context, enum kp_json_record record, const char *const *fields);

/* Reads the timeline's file. Returns whether it is in that format, or too damaged to tell. */
bool kp_read_chrome_json(struct kp_builder *builder, kp_json_visitor *visit, void *context);
