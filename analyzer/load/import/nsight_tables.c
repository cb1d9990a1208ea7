#include "analyzer/load/import/nsight_tables.h"

#include "analyzer/load/import/unread.h"
#include "analyzer/util/files.h"
#include "analyzer/util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* In a database's header. Both are 1 for a rollback journal, and 2 for a write-ahead log. */
    WRITE_VERSION = 18,
    READ_VERSION = 19,
};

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

static bool has_any(const struct kp_export *export, const char *const *tables)
{
    while (*tables && !has(export, *tables, NULL))
        tables++;
    return *tables;
}

bool kp_has_cuda_tables(const struct kp_export *export)
{
    return has_any(export, KP_PARTS("CUPTI_ACTIVITY_KIND_RUNTIME", "CUPTI_ACTIVITY_KIND_KERNEL",
                                    "CUPTI_ACTIVITY_KIND_MEMCPY"));
}

static void refuse_others(struct kp_export *export)
{
    if (has(export, "StringIds", NULL) &&
        (kp_has_cuda_tables(export) ||
         has_any(export, KP_PARTS("META_DATA_EXPORT", "EXPORT_META_DATA", "ANALYSIS_DETAILS"))))
        return;
    const char *unread = kp_unread_database(export->database);
    export->relevance = unread ? KP_OTHER_PROFILE : KP_OTHER_FILE;
    export->problem = unread
                          ?: "this database is no Nsight Systems export: it lacks the table "
                             "StringIds or those named CUPTI_ACTIVITY_KIND_*";
}

/* Even to read, SQLite makes files beside a database that is set to have a write-ahead log, unless
 * it is called immutable. But then it would ignore a log that is there. To read that with no index
 * file, it must believe that it has the database to itself. */
static int open_named(struct kp_export *export, const char *path)
{
    KP_SCRATCH(scratch);
    char *uri = KP_NEW(&scratch, char, 3 * strlen(path) + 1), *end = uri;
    for (const char *at = path; *at; at++)
        end += snprintf(end, 4, "%%%02x", (unsigned char)*at);
    const char *real = kp_pool_adopt(&scratch, realpath(path, NULL));
    bool has_log = real && access(kp_format(&scratch, "%s-wal", real), F_OK) == 0;
    int status = sqlite3_open_v2(kp_format(&scratch, "file:%s%s?%s", *path == '/' ? "" : "./", uri,
                                           has_log ? "vfs=unix-none" : "immutable=1"),
                                 &export->database, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL);
    if (status != SQLITE_OK || !has_log)
        return status;
    sqlite3_db_config(export->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return sqlite3_exec(export->database, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL);
}

/* SQLite follows a path to the file's own name, so one that has none is given to it as memory. */
static int open_nameless(struct kp_export *export, const char *path)
{
    int status = sqlite3_open(":memory:", &export->database);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat file = {0};
    uint8_t *bytes = descriptor >= 0 && fstat(descriptor, &file) == 0
                         ? mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                         : MAP_FAILED;
    if (bytes != MAP_FAILED) {
        export->mapping = bytes;
        export->mapped_size = (size_t)file.st_size;
    }
    if (!export->mapping || mprotect(bytes, READ_VERSION + 1, PROT_READ | PROT_WRITE) != 0) {
        export->problem = kp_format(export->pool, "cannot map its copy: %s", strerror(errno));
    } else if (status == SQLITE_OK) {
        bytes[WRITE_VERSION] = bytes[READ_VERSION] = 1; /* memory can have no log */
        status = sqlite3_deserialize(export->database, "main", bytes, file.st_size, file.st_size,
                                     SQLITE_DESERIALIZE_READONLY);
    }
    if (descriptor >= 0)
        close(descriptor);
    return status;
}

void kp_open_export(struct kp_export *export, const char *path, struct kp_pool *pool)
{
    *export = (struct kp_export){.pool = pool};
    int status =
        (kp_has_prefix(path, KP_DESCRIPTOR_PATH) ? open_nameless : open_named)(export, path);
    kp_checked(export->database);
    sqlite3_limit(export->database, SQLITE_LIMIT_LENGTH, KP_LONGEST_NAME);
    if (status != SQLITE_OK ||
        sqlite3_exec(export->database, "PRAGMA cell_size_check = ON; SELECT 1 FROM sqlite_master",
                     NULL, NULL, NULL) != SQLITE_OK)
        fail(export, "the list of tables");
    if (!export->problem)
        refuse_others(export);
    export->string_query = kp_select(export, "StringIds", "value", "WHERE id = ?");
}

void kp_close_export(struct kp_export *export)
{
    sqlite3_finalize(export->string_query);
    sqlite3_close(export->database);
    if (export->mapping)
        munmap(export->mapping, export->mapped_size);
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
