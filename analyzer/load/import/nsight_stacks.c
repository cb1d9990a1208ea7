/* What an export says of a call's place in the program: native and Python stacks, PyTorch's
 * operators, and NVTX ranges. */
#include "analyzer/load/import/nsight_rows.h"

#include "analyzer/util/text.h"

#include <string.h>

#define PYTHON_BACKTRACE "Python Backtrace on CUDA"

static uint32_t module_of(struct kp_timeline *timeline, struct kp_map *numbers, const char *path)
{
    uint32_t number = kp_map_number(numbers, (uintptr_t)path);
    if (number == timeline->modules.count)
        KP_PUSH(timeline->modules, (struct kp_module){path ? path : "", "", 0});
    return number;
}

/* The chains name no process, so each process of an export reads them all. */
void kp_read_call_chains(struct importer *importer)
{
    enum {
        CHAIN = 1,
        SYMBOL,
        MODULE,
        UNRESOLVED,
        DEPTH
    };
    KP_SCRATCH_MAP(modules);
    EACH_ROW (importer, "CUDA_CALLCHAINS", "globalPid? id symbol module unresolved? stackDepth",
              "ORDER BY id, stackDepth DESC") {
        if (integer(importer, DEPTH) >= KP_DEEPEST_STACK)
            kp_refuse_depth(importer->builder);
        uint64_t chain = (uint64_t)integer(importer, CHAIN);
        struct kp_position position = {
            .function = integer(importer, UNRESOLVED) ? NULL : string(importer, SYMBOL)};
        kp_map_put(&importer->stack_of_chain, chain,
                   kp_import_frame(
                       importer->builder, kp_map_get(&importer->stack_of_chain, chain),
                       KP_LANGUAGE_NATIVE,
                       module_of(importer->builder->timeline, &modules, string(importer, MODULE)),
                       position));
    }
}

struct backtraces {
    struct kp_map numbers;
    KP_ARRAY(const char *) stacks;
    struct kp_pool pool;
};

/* As a KP_SCOPE_STACK. The JSON holds ids of strings. */
static const char *describe_backtrace(struct importer *importer, const char *json,
                                      struct kp_pool *pool)
{
    sqlite3_stmt *mark = importer->row;
    sqlite3_prepare_v2(importer->export.database,
                       "SELECT json_extract(value, '$.File'), json_extract(value, '$.Line'), "
                       "json_extract(value, '$.Function') "
                       "FROM json_each(?, '$.\"" PYTHON_BACKTRACE "\".Frames')",
                       -1, &importer->row, NULL);
    sqlite3_bind_text(importer->row, 1, json, -1, SQLITE_STATIC);
    char *stack;
    size_t size;
    FILE *out = kp_checked(open_memstream(&stack, &size));
    while (kp_next_row(&importer->export, importer->row))
        if (string(importer, 0) && string(importer, 2) && ftell(out) < KP_LONGEST_NAME)
            fprintf(out, "%s(%u): %s;", string(importer, 0), count(importer, 1),
                    string(importer, 2));
    fclose(out);
    importer->row = mark;
    return kp_pool_adopt(pool, stack);
}

/* Such a mark has the time at which its call starts. */
static void add_backtrace(struct importer *importer, struct backtraces *known, const char *json)
{
    uint32_t number = kp_map_number(&known->numbers, kp_mix_text(0, json));
    if (number > known->stacks.count)
        KP_PUSH(known->stacks, describe_backtrace(importer, json, &known->pool));
    struct kp_occasion occasion = occasion_of(importer);
    occasion.end = occasion.start + 1;
    kp_add_scope(importer->builder, KP_SCOPE_STACK, known->stacks.items[number - 1], &occasion);
}

/* PyTorch's emit_nvtx() names a range after each operator: "aten::mm, seq = 3, op_id = 7". */
static void add_range(struct importer *importer, const char *name)
{
    KP_SCRATCH(scratch);
    struct kp_occasion occasion = occasion_of(importer);
    if (strstr(name, ", op_id = ") || strstr(name, ", seq = "))
        kp_add_scope(importer->builder, KP_SCOPE_OPERATOR,
                     kp_format(&scratch, "%.*s", (int)strcspn(name, ","), name), &occasion);
    else
        kp_import_range(importer->builder, name, occasion);
}

void kp_read_nvtx(struct importer *importer)
{
    enum {
        TEXT = HOST_REST,
        TEXT_ID,
        JSON
    };
    struct backtraces known = {0};
    bool has_backtraces = false;
    EACH_ROW (importer, "NVTX_EVENTS", HOST_COLUMNS "text? textId? jsonText?", "") {
        const char *name = text(importer, TEXT), *json = text(importer, JSON);
        if (!name && !is_null(importer, TEXT_ID))
            name = kp_export_string(&importer->export, integer(importer, TEXT_ID));
        if (json && strstr(json, PYTHON_BACKTRACE))
            add_backtrace(importer, &known, json);
        else if (name && !is_null(importer, END))
            add_range(importer, name);
        else if (name)
            has_backtraces |= strcmp(name, PYTHON_BACKTRACE) == 0;
    }
    if (has_backtraces && !known.stacks.count)
        kp_add_warning(importer->builder->timeline, "no-python-lines",
                       "the report has Python backtraces that this export lacks; for lines, run "
                       "`nsys export` again with `--include-json true`");
    kp_map_deinit(&known.numbers);
    kp_pool_deinit(&known.pool);
    free(known.stacks.items);
}
