/* Reads the tables of an Nsight Systems export, whose columns vary with its version. */
#pragma once

#include "analyzer/load/import/builder.h"
#include "analyzer/load/import/import.h"

#include <sqlite3.h>

struct kp_export {
    sqlite3 *database;
    sqlite3_stmt *string_query;
    struct kp_pool *pool;
    const char *problem; /* the first one, in `pool` */
    enum kp_relevance relevance;
    void *mapping; /* of a file with no name */
    size_t mapped_size;
};

/* Sets `problem` if the file is no export. Nothing is written, in the file or beside it. It must be
 * closed whatever the outcome. */
void kp_open_export(struct kp_export *export, const char *path, struct kp_pool *pool);
void kp_close_export(struct kp_export *export);

bool kp_has_cuda_tables(const struct kp_export *export);

/* Selects these columns, joined by spaces, from a table. One that ends in '?' is NULL where the
 * table lacks it. `rest` ends the query. Returns NULL if the table is absent, as empty ones are. */
sqlite3_stmt *kp_select(struct kp_export *export, const char *table, const char *columns,
                        const char *rest);

/* Moves to the next row. After the last one, or a problem, it finalises the query. */
bool kp_next_row(struct kp_export *export, sqlite3_stmt *rows);

/* The string with this id, or NULL. It lasts until the next one is asked for. */
const char *kp_export_string(struct kp_export *export, int64_t id);
