/* One process's rows of an export, for the files that import them. */
#pragma once

#include "analyzer/load/import/nsight_tables.h"

#define ACTIVITY(kind) "CUPTI_ACTIVITY_KIND_" #kind

/* Every query begins with the global id of the row's owner, which is NULL for a table that has
 * none. These are the columns that the rows of operations and of host events begin with. */
#define OPERATION_COLUMNS "globalPid? start end correlationId? deviceId? streamId? "
#define HOST_COLUMNS "globalTid? start end "

enum {
    OWNER,
    START,
    END,
    CORRELATION,
    DEVICE,
    STREAM,
    OPERATION_REST,
    HOST_REST = CORRELATION,
};

enum {
    ID_BITS = 24, /* a global id ends with the process and then the thread */
    ID_MASK = (1 << ID_BITS) - 1,
};

struct importer {
    struct kp_builder *builder;
    struct kp_export export;
    uint32_t process;
    sqlite3_stmt *row;
    struct kp_map string_numbers, stack_of_chain;
    KP_ARRAY(const char *) strings;
};

static inline bool is_null(const struct importer *importer, int column)
{
    return sqlite3_column_type(importer->row, column) == SQLITE_NULL;
}

static inline int64_t integer(const struct importer *importer, int column)
{
    return sqlite3_column_int64(importer->row, column);
}

static inline uint32_t count(const struct importer *importer, int column)
{
    return (uint32_t)integer(importer, column);
}

static inline const char *text(const struct importer *importer, int column)
{
    return (const char *)sqlite3_column_text(importer->row, column);
}

/* The interned string whose id is in this column, or NULL. */
static inline const char *string(struct importer *importer, int column)
{
    if (is_null(importer, column))
        return NULL;
    int64_t id = integer(importer, column);
    uint32_t number = kp_map_number(&importer->string_numbers, (uint64_t)id);
    if (number > importer->strings.count)
        KP_PUSH(importer->strings,
                kp_intern(importer->builder->timeline, kp_export_string(&importer->export, id)));
    return importer->strings.items[number - 1];
}

static inline uint32_t process_of(sqlite3_stmt *row)
{
    return (uint32_t)(sqlite3_column_int64(row, OWNER) >> ID_BITS) & ID_MASK;
}

/* Moves to the process's next row. */
static inline bool next(struct importer *importer)
{
    if (!importer->export.problem)
        importer->export.problem = importer->builder->problem;
    while (kp_next_row(&importer->export, importer->row))
        if (is_null(importer, OWNER) || importer->process == KP_NONE ||
            process_of(importer->row) == importer->process)
            return true;
    return false;
}

#define EACH_ROW(importer, table, columns, rest) \
    for ((importer)->row = kp_select(&(importer)->export, table, columns, rest); next(importer);)

static inline int64_t time_in(const struct importer *importer, int column)
{
    return KP_MAX(KP_MIN(integer(importer, column), KP_FARTHEST_TIME - 1), 1 - KP_FARTHEST_TIME);
}

static inline struct kp_occasion occasion_of(const struct importer *importer)
{
    return (struct kp_occasion){time_in(importer, START), time_in(importer, END),
                                count(importer, OWNER) & ID_MASK};
}

/* Native call chains come before the calls, which refer to them. */
void kp_read_call_chains(struct importer *importer);
void kp_read_nvtx(struct importer *importer);
