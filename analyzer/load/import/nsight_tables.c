#include "analyzer/load/import/nsight_tables.h"

#include <string.h>

static void fail(struct kp_export *export, const char *table)
{
    if (export->problem)
        return;
    const char *cause = sqlite3_errcode(export->database) == SQLITE_TOOBIG
                            ? "a name is longer than the limit of 1 MiB"
                        : sqlite3_errcode(export->database) == SQLITE_CORRUPT
                            ? "the database is cut short or damaged"
                            : sqlite3_errmsg(export->database);
    export->problem = kp_format(export->pool, "cannot read %s: %s", table, cause);
}

/* With no column, whether the table is there. */
static bool has(const struct kp_export *export, const char *table, const char *column)
{
    return sqlite3_table_column_metadata(export->database, NULL, table, column, NULL, NULL, NULL,
                                         NULL, NULL) == SQLITE_OK;
}

static bool looks_like_export(const struct kp_export *export)
{
    static const char *const signs[] = {
        "CUPTI_ACTIVITY_KIND_RUNTIME",
        "CUPTI_ACTIVITY_KIND_KERNEL",
        "CUPTI_ACTIVITY_KIND_MEMCPY",
        "META_DATA_EXPORT",
        "EXPORT_META_DATA",
        "ANALYSIS_DETAILS",
    };
    for (size_t i = 0; i < KP_COUNT(signs); i++)
        if (has(export, signs[i], NULL))
            return has(export, "StringIds", NULL);
    return false;
}

void kp_open_export(struct kp_export *export, const char *path, struct kp_pool *pool)
{
    *export = (struct kp_export){.pool = pool};
    /* SQLite takes a name that begins with "file:" as a URI. */
    const char *name = kp_format(pool, "%s%s", *path == '/' ? "" : "./", path);
    int status = sqlite3_open_v2(name, &export->database, SQLITE_OPEN_READONLY, NULL);
    kp_checked(export->database);
    sqlite3_limit(export->database, SQLITE_LIMIT_LENGTH, KP_LONGEST_NAME);
    if (status != SQLITE_OK ||
        sqlite3_exec(export->database, "PRAGMA cell_size_check = ON; SELECT 1 FROM sqlite_master",
                     NULL, NULL, NULL) != SQLITE_OK)
        fail(export, "the list of tables");
    else if (!looks_like_export(export))
        export->problem = "this database is no Nsight Systems export: it lacks the table StringIds "
                          "or those named CUPTI_ACTIVITY_KIND_*";
    else
        export->string_query = kp_select(export, "StringIds", "value", "WHERE id = ?");
}

void kp_close_export(struct kp_export *export)
{
    sqlite3_finalize(export->string_query);
    sqlite3_close(export->database);
}

sqlite3_stmt *kp_select(struct kp_export *export, const char *table, const char *columns,
                        const char *rest)
{
    if (export->problem || !has(export, table, NULL))
        return NULL;
    KP_SCRATCH(scratch);
    const char *list = "";
    for (char *left = kp_format(&scratch, "%s", columns), *column; (column = strsep(&left, " "));) {
        char *optional = strchr(column, '?');
        if (optional)
            *optional = 0;
        list = optional && !has(export, table, column)
                   ? kp_format(&scratch, "%s, NULL", list)
                   : kp_format(&scratch, "%s, [%s]", list, column);
    }
    sqlite3_stmt *rows = NULL;
    if (sqlite3_prepare_v2(export->database,
                           kp_format(&scratch, "SELECT %s FROM %s %s", list + 2, table, rest), -1,
                           &rows, NULL) != SQLITE_OK)
        fail(export, table);
    return rows;
}

bool kp_next_row(struct kp_export *export, sqlite3_stmt *rows)
{
    int status = rows && !export->problem ? sqlite3_step(rows) : SQLITE_DONE;
    if (status == SQLITE_ROW)
        return true;
    if (status != SQLITE_DONE) {
        const char *table = strstr(sqlite3_sql(rows), " FROM ") + 6;
        fail(export, kp_format(export->pool, "%.*s", (int)strcspn(table, " ("), table));
    }
    sqlite3_finalize(rows);
    return false;
}

const char *kp_export_string(struct kp_export *export, int64_t id)
{
    sqlite3_reset(export->string_query);
    sqlite3_bind_int64(export->string_query, 1, id);
    int status = sqlite3_step(export->string_query);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        fail(export, "StringIds");
    return status == SQLITE_ROW ? (const char *)sqlite3_column_text(export->string_query, 0) : NULL;
}
