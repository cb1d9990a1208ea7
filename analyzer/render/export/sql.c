/* An SQLite database. docs/export.md describes its tables. */
#include "analyzer/render/export/export.h"

#include "analyzer/explain/graph/critical_path.h"
#include "analyzer/render/export/terms.h"
#include "analyzer/util/names.h"
#include "analyzer/util/text.h"

#include <sqlite3.h>

enum table {
    PROCESSES,
    DEVICES,
    SITES,
    SHAPES,
    CALLS,
    OPERATIONS,
    RANGES,
    STEPS,
    CRITICAL_PATH,
    LEDGER,
    FINDINGS,
    WARNINGS,
    TABLES
};

/* Each table has `process` first, and then these columns. `types` has a letter for each: i for an
 * int64_t, u for a uint32_t, d for a double and t for text. */
static const struct {
    const char *name, *types, *columns;
} tables[TABLES] = {
    [PROCESSES] = {"processes", "itttttti",
                   "pid INTEGER, command TEXT, host TEXT, trace TEXT, tool TEXT, mode TEXT, "
                   "verdict TEXT, window_ns INTEGER"},
    [DEVICES] = {"devices", "utu", "device INTEGER, name TEXT, multiprocessors INTEGER"},
    [SITES] = {"sites", "ittut",
               "id INTEGER PRIMARY KEY, label TEXT, file TEXT, line INTEGER, function TEXT"},
    [SHAPES] = {"shapes", "ittuuuuuuuu",
                "id INTEGER PRIMARY KEY, name TEXT, signature TEXT, grid_x INTEGER, "
                "grid_y INTEGER, grid_z INTEGER, block_x INTEGER, block_y INTEGER, "
                "block_z INTEGER, shared_bytes INTEGER, registers INTEGER"},
    [CALLS] = {"calls", "iuiitttuiiiu",
               "id INTEGER PRIMARY KEY, thread INTEGER, start_ns INTEGER, end_ns INTEGER, "
               "function TEXT, category TEXT, role TEXT, took_effect INTEGER, bytes INTEGER, "
               "shape INTEGER REFERENCES shapes, site INTEGER REFERENCES sites, step INTEGER"},
    [OPERATIONS] = {"operations", "iuuiittiii",
                    "id INTEGER PRIMARY KEY, device INTEGER, stream INTEGER, start_ns INTEGER, "
                    "end_ns INTEGER, kind TEXT, name TEXT, bytes INTEGER, "
                    "shape INTEGER REFERENCES shapes, call INTEGER REFERENCES calls"},
    [RANGES] = {"ranges", "uiit", "thread INTEGER, start_ns INTEGER, end_ns INTEGER, name TEXT"},
    [STEPS] = {"steps", "uiiu",
               "step INTEGER, start_ns INTEGER, end_ns INTEGER, in_window INTEGER"},
    [CRITICAL_PATH] = {"critical_path", "iitii",
                       "start_ns INTEGER, end_ns INTEGER, account TEXT, "
                       "call INTEGER REFERENCES calls, operation INTEGER REFERENCES operations"},
    [LEDGER] = {"ledger", "ti", "account TEXT, ns INTEGER"},
    [FINDINGS] = {"findings", "utiddtt",
                  "rank INTEGER, rule TEXT, site INTEGER REFERENCES sites, count REAL, "
                  "speedup REAL, summary TEXT, advice TEXT"},
    [WARNINGS] = {"warnings", "tt", "kind TEXT, message TEXT"},
};

struct database {
    FILE *out;
    sqlite3 *handle;
    sqlite3_stmt *inserts[TABLES];
    int64_t process;
    int64_t earlier_rows[TABLES], rows[TABLES]; /* of the processes before this one, and of all */
    const struct kp_analysis *analysis;
    const struct kp_timeline *timeline;
    const char **shape_names;
    int64_t origin;
    struct kp_pool pool;
};

/* The database is in memory, so nothing else can go wrong. */
static void check(struct database *database, int status)
{
    kp_checked(status == SQLITE_OK || status == SQLITE_DONE ? database : NULL);
}

/* KP_UNKNOWN, KP_NONE, NaN and NULL become NULL. */
static void insert(struct database *database, enum table table, ...)
{
    KP_SCRATCH(scratch);
    sqlite3_stmt *row = database->inserts[table];
    sqlite3_bind_int64(row, 1, database->process);
    va_list values;
    va_start(values, table);
    for (int column = 2; tables[table].types[column - 2]; column++) {
        char type = tables[table].types[column - 2];
        if (type == 'd') {
            sqlite3_bind_double(row, column, va_arg(values, double));
        } else if (type == 't') {
            const char *text = va_arg(values, const char *);
            sqlite3_bind_text(row, column, text ? kp_valid_utf8(&scratch, text) : NULL, -1,
                              SQLITE_STATIC);
        } else {
            int64_t value = type == 'i' ? va_arg(values, int64_t) : va_arg(values, uint32_t);
            if (value != (type == 'i' ? KP_UNKNOWN : KP_NONE))
                sqlite3_bind_int64(row, column, value);
        }
    }
    va_end(values);
    check(database, sqlite3_step(row));
    sqlite3_reset(row);
    sqlite3_clear_bindings(row);
    database->rows[table]++;
}

/* Sites and shapes count from 1, and calls and operations from 0. */
static int64_t id(const struct database *database, enum table table, uint64_t index)
{
    uint32_t number = (uint32_t)index + (table == CALLS || table == OPERATIONS);
    return number ? database->earlier_rows[table] + number : KP_UNKNOWN;
}

static uint32_t unless_zero(uint32_t value)
{
    return value ? value : KP_NONE;
}

static int64_t size_of(uint64_t bytes)
{
    return bytes ? (int64_t)bytes : KP_UNKNOWN;
}

static void add_definitions(struct database *database)
{
    const struct kp_sites *sites = &database->analysis->sites;
    KP_EACH (device, database->timeline->devices)
        insert(database, DEVICES, device->ordinal, device->name,
               unless_zero(device->multiprocessors));
    for (size_t i = 1; i < sites->all.count; i++) {
        const struct kp_position *position = &sites->all.items[i].position;
        insert(database, SITES, id(database, SITES, i),
               kp_site_label(&database->pool, &sites->all.items[i]), position->file,
               unless_zero(position->line), position->function);
    }
    for (size_t i = 1; i < database->timeline->shapes.count; i++) {
        KP_SCRATCH(scratch);
        const struct kp_shape *shape = &database->timeline->shapes.items[i];
        insert(database, SHAPES, id(database, SHAPES, i), database->shape_names[i],
               shape->name ? kp_demangle(&scratch, shape->name) : NULL, unless_zero(shape->grid[0]),
               unless_zero(shape->grid[1]), unless_zero(shape->grid[2]),
               unless_zero(shape->block[0]), unless_zero(shape->block[1]),
               unless_zero(shape->block[2]), shape->shared_bytes, unless_zero(shape->registers));
    }
}

static void add_events(struct database *database)
{
    const struct kp_timeline *timeline = database->timeline;
    const kp_steps *steps = kp_loop_steps(database->analysis);
    int64_t origin = database->origin;
    for (uint32_t i = 0, step = 0; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        while (step < steps->count && steps->items[step].end <= i)
            step++;
        insert(database, CALLS, id(database, CALLS, i), timeline->threads.items[call->thread],
               origin + call->start, origin + call->end, kp_call_name(timeline, i),
               kp_category_terms[call->category], kp_role_term(database->analysis->roles[i]),
               (uint32_t)kp_took_effect(call), size_of(call->bytes),
               id(database, SHAPES, call->category == KP_LAUNCH ? call->object : 0),
               id(database, SITES, database->analysis->sites.of_call[i]),
               step < steps->count && steps->items[step].first <= i ? step + 1 : KP_NONE);
    }
    for (uint32_t i = 0; i < timeline->operations.count; i++) {
        const struct kp_operation *operation = &timeline->operations.items[i];
        insert(database, OPERATIONS, id(database, OPERATIONS, i), operation->device,
               operation->queue, origin + operation->start, origin + operation->end,
               kp_operation_terms[operation->kind],
               kp_operation_name(operation, database->shape_names), size_of(operation->bytes),
               id(database, SHAPES, operation->shape), id(database, CALLS, operation->call));
    }
    KP_EACH (range, timeline->ranges)
        insert(database, RANGES, timeline->threads.items[range->thread], origin + range->start,
               origin + range->end, range->name);
}

static void add_explanation(struct database *database)
{
    const struct kp_explanation *explanation = &database->analysis->explanation;
    const struct kp_window *window = &explanation->window;
    int64_t origin = database->origin;
    uint32_t number = 0, rank = 0;
    size_t next = 0;
    KP_EACH (step, *kp_loop_steps(database->analysis))
        insert(database, STEPS, ++number, origin + step->start, origin + step->finish,
               (uint32_t)kp_window_holds(window, step, &next));
    kp_path_pieces path = kp_lay_out_path(database->analysis, &database->pool);
    KP_EACH (piece, path)
        insert(database, CRITICAL_PATH, origin + piece->start, origin + piece->end,
               kp_account_descriptions[piece->account].name, id(database, CALLS, piece->call),
               id(database, OPERATIONS, piece->operation));
    for (int account = 0; window->steps.count && account < KP_ACCOUNT_COUNT; account++)
        insert(database, LEDGER, kp_account_descriptions[account].name,
               explanation->ledger.ns[account]);
    KP_EACH (finding, explanation->findings)
        insert(database, FINDINGS, ++rank, kp_rule_name(finding->rule),
               id(database, SITES, finding->site), finding->count, finding->speedup,
               finding->summary, finding->advice);
    KP_EACH (warning, database->timeline->warnings)
        insert(database, WARNINGS, warning->kind, warning->message);
}

static void add(void *state, const struct kp_analysis *analysis)
{
    struct database *database = state;
    const struct kp_timeline *timeline = database->timeline = analysis->timeline;
    const struct kp_window *window = &analysis->explanation.window;
    database->analysis = analysis;
    database->shape_names = kp_name_shapes(timeline, &database->pool);
    database->origin = kp_clock_origin(timeline);
    database->process++;
    for (int table = 0; table < TABLES; table++)
        database->earlier_rows[table] = database->rows[table];

    insert(database, PROCESSES, analysis->pid, analysis->command, kp_property(timeline, "host"),
           timeline->path, timeline->tool ? timeline->tool : "kprobe",
           kp_property(timeline, "mode"), kp_verdict_names[analysis->explanation.verdict],
           window->steps.count ? window->duration : KP_UNKNOWN);
    add_definitions(database);
    add_events(database);
    add_explanation(database);
    kp_pool_deinit(&database->pool);
}

static void execute(struct database *database, const char *statements)
{
    check(database, sqlite3_exec(database->handle, statements, NULL, NULL, NULL));
}

static void *begin(const struct kp_format *format, const struct kp_page *page)
{
    (void)format;
    KP_SCRATCH(scratch);
    struct database *database = kp_checked(calloc(1, sizeof *database));
    database->out = page->out;
    check(database, sqlite3_open(":memory:", &database->handle));
    execute(database, "PRAGMA temp_store = MEMORY; PRAGMA user_version = 1; BEGIN");
    for (int table = 0; table < TABLES; table++) {
        const char *name = tables[table].name, *values = "?";
        execute(database, kp_format(&scratch, "CREATE TABLE %s (process INTEGER %s, %s)", name,
                                    table == PROCESSES ? "PRIMARY KEY" : "REFERENCES processes",
                                    tables[table].columns));
        for (const char *type = tables[table].types; *type; type++)
            values = kp_format(&scratch, "%s, ?", values);
        check(database,
              sqlite3_prepare_v2(database->handle,
                                 kp_format(&scratch, "INSERT INTO %s VALUES (%s)", name, values),
                                 -1, &database->inserts[table], NULL));
    }
    return database;
}

static void end(void *state)
{
    struct database *database = state;
    for (int table = 0; table < TABLES; table++)
        sqlite3_finalize(database->inserts[table]);
    execute(database, "COMMIT");
    sqlite3_int64 size;
    void *bytes = kp_checked(sqlite3_serialize(database->handle, "main", &size, 0));
    sqlite3_close(database->handle);
    fwrite(bytes, 1, (size_t)size, database->out);
    sqlite3_free(bytes);
    free(database);
}

const struct kp_format kp_sqlite_format = {
    .name = "sqlite", .begin = begin, .add = add, .end = end};
