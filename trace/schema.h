/* How records map to columns, and the file's constants. Shared by the writer and the reader. */
#pragma once

#include "trace/records.h"

#include <stddef.h>

#define KP_MAGIC "\x89KPT\r\n\x1a\n"

enum {
    KP_MAGIC_SIZE = 8,
    KP_FORMAT_VERSION = 1,
    KP_HEADER_SIZE = 16,       /* magic, version, this size */
    KP_CHUNK_PREFIX_SIZE = 32, /* sequence, first time, last time, drops */
    KP_MAX_CHUNK_SIZE = 64 << 20,
    KP_MAX_CHUNK_RECORDS = 1 << 21, /* strings included */
    KP_MAX_SECTION_ROWS = 1 << 16,
    KP_MAX_STRING_SIZE = 1 << 16, /* with its terminator */
    KP_MAX_STACK_DEPTH = 1024,
    KP_MAX_COLUMNS = 16,
};

struct kp_record_column {
    uint8_t offset, width;
};

struct kp_schema {
    size_t record_size;
    struct kp_record_column columns[KP_MAX_COLUMNS]; /* ends at width 0 */
};

/* Indexed by kind. Strings have no columns and a record size of one byte. */
extern const struct kp_schema kp_schemas[KP_RECORD_KINDS];

size_t kp_schema_columns(const struct kp_schema *schema);
