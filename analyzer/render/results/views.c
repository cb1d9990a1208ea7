#include "analyzer/render/results/views.h"

#include "analyzer/explain/tree/code.h"
#include "analyzer/explain/tree/listing.h"
#include "analyzer/explain/tree/outline.h"
#include "analyzer/render/results/program.h"
#include "analyzer/util/text.h"

#include <math.h>
#include <string.h>

enum {
    DEEPEST_INDENT = 18, /* in columns; rows that are deeper say how deep */
    CONTEXT_LINES = 3,
    SHORT_FILE_LINES = 200, /* so many are shown whole without being named */
    SHOWN_FILES = 4,
    SHOWN_SPENDINGS = 2
};

/* Of the step: a smaller node is folded. */
static const double least_node = 0.01;
/* Of a row's own time: a smaller cost is not named. */
static const double least_spending = 0.1;

static struct kp_cell time_cell(const struct kp_tree *tree, int64_t ns)
{
    return (struct kp_cell){ns ? NULL : "", (double)ns / (double)tree->steps};
}

static struct kp_cell share_cell(const struct kp_tree *tree, int64_t ns)
{
    return (struct kp_cell){ns ? NULL : "",
                            (double)ns / (double)KP_MAX(tree->nodes.items[0].weight.ns, 1)};
}

static struct kp_cell count_cell(const struct kp_tree *tree, uint64_t count)
{
    return (struct kp_cell){count ? NULL : "", (double)count / (double)tree->steps};
}

#define WEIGHT_COLUMNS(tree)                                                                \
    {"step_ns", "time", KP_CELL_TIME}, {"share", "share", KP_CELL_SHARE},                   \
        {"launches", "launches", KP_CELL_COUNT},                                            \
    {                                                                                       \
        "scalar_reads", (tree)->nodes.items[0].weight.reads ? "reads" : NULL, KP_CELL_COUNT \
    }
#define WEIGHT_CELLS(tree, weight)                               \
    time_cell(tree, (weight).ns), share_cell(tree, (weight).ns), \
        count_cell(tree, (weight).launches), count_cell(tree, (weight).reads)

static int64_t sum_spendings(const kp_spendings *spendings)
{
    int64_t ns = 0;
    KP_EACH (spending, *spendings)
        ns += spending->ns;
    return ns;
}

/* "kernel, launch" */
static struct kp_cell spendings_cell(struct kp_pool *pool, const kp_spendings *spendings)
{
    const char *text = "";
    double least = least_spending * (double)sum_spendings(spendings);
    for (size_t i = 0; i < KP_MIN(spendings->count, SHOWN_SPENDINGS); i++)
        if (!i || (double)spendings->items[i].ns >= least)
            text = kp_format(pool, "%s%s%s", text, i ? ", " : "", spendings->items[i].cost);
    return kp_text_cell(text);
}

static const char *name_chain(struct kp_pool *pool, const struct kp_branch *branch)
{
    if (!branch->last)
        return kp_format(pool, "%s more", kp_number(pool, branch->count));
    const struct kp_node *first = branch->first, *last = branch->last;
    if (first == last)
        return first->name;
    bool named = first->kind == KP_NODE_LIBRARY && first->position.function;
    return kp_format(pool, "%s › %s%s", named ? first->position.function : first->name,
                     branch->count > 2 ? "… › " : "", last->name);
}

static struct kp_cell branch_cell(struct kp_pool *pool, const struct kp_branch *branch,
                                  uint32_t step)
{
    const char *name = name_chain(pool, branch);
    if (branch->depth > DEEPEST_INDENT)
        name = kp_format(pool, "[%u] %s", branch->depth, name);
    return (struct kp_cell){
        kp_format(pool, "%*s%s", (int)KP_MIN(step * branch->depth, DEEPEST_INDENT), "", name), NAN,
        .tone = branch->first && branch->first->kind == KP_NODE_OWN ? KP_TONE_STRONG : 0};
}

static const char *per_step(const struct kp_analysis *analysis)
{
    return analysis->explanation.window.loop_steps ? "per step" : "in all";
}

static void put_tree(struct kp_document *document, const struct kp_analysis *analysis,
                     const struct kp_tree *tree, struct kp_pool *pool)
{
    const struct kp_column columns[] = {
        {"depth", NULL, KP_CELL_COUNT},
        {"name", NULL, KP_CELL_NAME},
        {"file", NULL, KP_CELL_NAME},
        {"line", NULL, KP_CELL_COUNT},
        {"function", NULL, KP_CELL_NAME},
        {"package", NULL, KP_CELL_NAME},
        {NULL, "function", KP_CELL_CODE, KP_LONG_NAME},
        WEIGHT_COLUMNS(tree),
        {"self_ns", "itself", KP_CELL_TIME},
        {"spent", "spent", KP_CELL_WORDS, KP_EXTRA},
        {0},
    };
    struct kp_sheet sheet = {"tree", columns, pool, .ordered = true};
    kp_outline outline =
        kp_outline_tree(tree, document->medium->for_programs ? 0 : least_node, pool);
    uint32_t step = 2;
    KP_EACH (branch, outline)
        step = 2 * branch->depth > DEEPEST_INDENT ? 1 : step;
    KP_EACH (branch, outline) {
        const struct kp_node *node = branch->last ? branch->last : &(struct kp_node){0};
        KP_SHEET_ROW(&sheet, kp_integer_cell(branch->depth), kp_text_cell(node->name),
                     kp_text_cell(node->position.file),
                     kp_real_cell(node->position.line ? (double)node->position.line : NAN),
                     kp_text_cell(node->position.function), kp_text_cell(node->package),
                     branch_cell(pool, branch, step), WEIGHT_CELLS(tree, branch->weight),
                     time_cell(tree, sum_spendings(&branch->spendings)),
                     spendings_cell(pool, &branch->spendings));
    }
    kp_put_section(document,
                   kp_format(pool, "The call tree, %s and without kprobe", per_step(analysis)),
                   "Time on the critical path; a kernel's is beneath its launch. Itself is the "
                   "time that no row beneath has.",
                   sheet);
}

static void add_line(struct kp_sheet *sheet, const struct kp_tree *tree,
                     const struct kp_line_cost *cost, const char *text)
{
    int64_t beneath = cost->total_ns - cost->weight.ns;
    KP_SHEET_ROW(sheet, kp_text_cell(cost->position.file), WEIGHT_CELLS(tree, cost->weight),
                 time_cell(tree, KP_MAX(beneath, 0)), spendings_cell(sheet->pool, &cost->spendings),
                 {kp_format(sheet->pool, "%u", cost->position.line), cost->position.line},
                 kp_text_cell(text));
    if (cost->total_ns)
        sheet->rows.items[sheet->rows.count - 1].place = kp_place_of(&cost->position);
}

static void add_omission(struct kp_sheet *sheet)
{
    struct kp_cell none = kp_text_cell("");
    KP_SHEET_ROW(sheet, none, none, none, none, none, none, none, kp_text_cell("…"), none);
}

/* In any line of the file, if `line` is 0. */
static bool has_finding(const struct kp_analysis *analysis, const char *file, uint32_t line)
{
    KP_EACH (finding, analysis->explanation.findings) {
        const struct kp_position *position = &analysis->sites.all.items[finding->site].position;
        if (!kp_is_negligible(finding) && position->file == file &&
            (!line || position->line == line))
            return true;
    }
    return false;
}

/* By number, the lines around those that have a finding or `least_ns`. */
static bool *choose_lines(const struct kp_analysis *analysis, const struct kp_listing *listing,
                          size_t count, double least_ns, struct kp_pool *pool)
{
    bool *chosen = KP_NEW(pool, bool, count + 1);
    KP_EACH (cost, listing->lines) {
        size_t line = cost->position.line;
        if ((double)cost->total_ns >= least_ns ||
            has_finding(analysis, listing->file, cost->position.line))
            for (size_t near = line - KP_MIN(line, CONTEXT_LINES);
                 near <= KP_MIN(line + CONTEXT_LINES, count); near++)
                chosen[near] = true;
    }
    return chosen;
}

/* `chosen` is NULL for all. Lines whose text is not at hand are there if they have a cost. */
static void add_lines(struct kp_sheet *sheet, const struct kp_tree *tree,
                      const struct kp_listing *listing, const kp_source_lines *code,
                      const bool *chosen)
{
    const struct kp_line_cost *cost = listing->lines.items, *end = cost + listing->lines.count;
    for (uint32_t line = 1; line <= code->count; line++) {
        struct kp_line_cost none = {{listing->file, NULL, line}};
        const struct kp_line_cost *own = cost < end && cost->position.line == line ? cost++ : &none;
        if (chosen && !chosen[line])
            continue;
        if (chosen && !chosen[line - 1] && sheet->rows.count)
            add_omission(sheet);
        add_line(sheet, tree, own, code->items[line - 1]);
    }
    for (; cost < end; cost++)
        add_line(sheet, tree, cost, NULL);
}

static void put_listing(struct kp_document *document, const struct kp_analysis *analysis,
                        const struct kp_tree *tree, const struct kp_listing *listing,
                        const struct kp_views *views)
{
    KP_SCRATCH(scratch);
    const struct kp_medium *medium = document->medium;
    kp_source_lines code = kp_read_code(analysis->timeline, listing->file, &scratch);
    bool calls = false;
    KP_EACH (cost, listing->lines)
        calls |= cost->total_ns > cost->weight.ns;
    const struct kp_column columns[] = {
        {"file", NULL, KP_CELL_NAME},
        WEIGHT_COLUMNS(tree),
        {"called_ns", calls ? "called" : NULL, KP_CELL_TIME},
        {"spent", "spent", KP_CELL_WORDS, KP_EXTRA},
        {"line", "line", KP_CELL_COUNT, KP_LABEL},
        {"text", code.count ? "source" : NULL, KP_CELL_CODE, KP_LONG_NAME},
        {0},
    };
    struct kp_sheet sheet = {"source", columns, &scratch, .ordered = true};
    bool whole = medium->for_programs || (views->source && code.count <= SHORT_FILE_LINES) ||
                 (views->file && medium->brief);
    double least_ns = views->file ? 0 : KP_NOTABLE_SHARE * (double)tree->nodes.items[0].weight.ns;
    add_lines(&sheet, tree, listing, &code,
              whole ? NULL : choose_lines(analysis, listing, code.count, least_ns, &scratch));
    kp_put_section(document, kp_format(&scratch, "%s, %s", listing->file, per_step(analysis)),
                   calls ? "Time on the critical path, with what the line calls in libraries. "
                           "Called is the time in the other lines of yours that it calls."
                         : "Time on the critical path, with what the line calls in libraries.",
                   sheet);
    if (!code.count)
        kp_put_block(document, medium->for_programs ? KP_BLOCK_WARNING : KP_BLOCK_ASIDE, NULL,
                     kp_format(&scratch, "%s %s, so its text is not shown.",
                               basename(listing->file),
                               kp_why_no_code(analysis->timeline, listing->file, &scratch)));
}

/* Returns how many files it showed. Unasked, it quotes only around the lines that have a cost,
 * since a report is made to be shared. */
static size_t put_source(struct kp_document *document, const struct kp_analysis *analysis,
                         const struct kp_tree *tree, const struct kp_views *views,
                         struct kp_pool *pool)
{
    const char *wanted = views->file;
    kp_listings listings = kp_list_files(tree, pool);
    double least = KP_NOTABLE_SHARE * (double)tree->nodes.items[0].weight.ns;
    size_t shown = 0, others = 0;
    KP_EACH (listing, listings) {
        if (wanted && !kp_names_file(analysis->timeline, wanted, listing->file))
            continue;
        bool notable =
            !shown || (double)listing->ns >= least || has_finding(analysis, listing->file, 0);
        if (document->medium->for_programs || (shown < SHOWN_FILES && (wanted || notable))) {
            put_listing(document, analysis, tree, listing, views);
            shown++;
        } else {
            others++;
        }
    }
    if (others)
        kp_put_block(document, KP_BLOCK_ASIDE, NULL,
                     kp_format(pool, "Not shown: %s with less time. --source FILE shows any one.",
                               kp_quantity(pool, others, "file")));
    return shown;
}

static void put_flame(struct kp_document *document, const struct kp_analysis *analysis,
                      const struct kp_tree *tree, struct kp_pool *pool)
{
    if (!document->medium->flame || !tree->nodes.items[0].weight.ns)
        return;
    kp_put_block(document, KP_BLOCK_SECTION, "Flame graph",
                 kp_format(pool,
                           "The critical path by stack, %s and without kprobe. Callers are above, "
                           "and a kernel's time is beneath its launch.",
                           per_step(analysis)));
    document->medium->flame(document, tree);
}

void kp_put_views(struct kp_document *document, const struct kp_analysis *analysis,
                  const struct kp_views *views)
{
    KP_SCRATCH(scratch);
    struct kp_tree tree = kp_grow_tree(analysis, &scratch);
    put_flame(document, analysis, &tree, &scratch);
    if (views->tree)
        put_tree(document, analysis, &tree, &scratch);
    if (views->source && !put_source(document, analysis, &tree, views, &scratch))
        kp_put_block(document, KP_BLOCK_REMARK, NULL,
                     kp_format(&scratch, "No line of %s is in the time that is explained.",
                               views->file ? views->file : "yours"));
    const char *doubt = kp_doubt_about_program(&scratch, analysis);
    if (doubt && kp_program_matters(&analysis->explanation))
        kp_put_block(document, KP_BLOCK_REMARK, NULL, doubt);
}

void kp_put_flame_and_source(struct kp_document *document, const struct kp_analysis *analysis)
{
    KP_SCRATCH(scratch);
    struct kp_tree tree = kp_grow_tree(analysis, &scratch);
    put_flame(document, analysis, &tree, &scratch);
    put_source(document, analysis, &tree, &(struct kp_views){0}, &scratch);
}
