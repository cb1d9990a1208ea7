#include "analyzer/render/results/program.h"

#include "analyzer/explain/tree/code.h"
#include "analyzer/explain/tree/labels.h"
#include "analyzer/util/text.h"

#include <math.h>

enum {
    SHOWN_PARTS = 6,
    SPREAD_FUNCTIONS = 2
};

/* Of the step without kprobe. */
static const double notable_program = 0.1;

/* How much a medium shows. The shares are of `program`. */
struct room {
    size_t lines, functions;
    double least_line, least_function;
};

static const struct room brief_room = {4, 6, 0.05, 0.02}, full_room = {12, 24, 0.01, 0.005};

struct line {
    uint32_t site;
    uint32_t count; /* of the lines that it stands for, where they are one function's */
    int64_t ns;
};

bool kp_program_matters(const struct kp_explanation *explanation)
{
    const int64_t *ns = explanation->ledger.ns;
    return ns[KP_ACCOUNT_PROGRAM] > 0 &&
           (double)ns[KP_ACCOUNT_PROGRAM] >=
               notable_program * (double)(explanation->window.duration - ns[KP_ACCOUNT_PROBE]);
}

const char *kp_doubt_about_program(struct kp_pool *pool, const struct kp_analysis *analysis)
{
    const struct kp_program *program = &analysis->explanation.program;
    if (!program->samples && !analysis->timeline->samples_taken)
        return "The trace has no samples of stacks, so program is not split by function.";
    if (program->samples < KP_FEWEST_FOR_A_SPLIT)
        return kp_format(pool,
                         "With %s in it, program cannot be split by function; run for longer.",
                         kp_quantity(pool, program->samples, "sample"));
    return program->rough
               ? kp_format(pool,
                           "With only %zu samples, a share of program may be over ten points out; "
                           "run for longer.",
                           program->samples)
               : NULL;
}

struct kp_cell kp_line_cell(struct kp_pool *pool, const char *label, const char *text)
{
    return kp_text_cell(text ? kp_format(pool, "%s  %s", label, text) : label);
}

static const char *describe_parts(struct kp_pool *pool, const struct kp_program *program,
                                  int64_t total)
{
    const char *text = "";
    int64_t rest = total;
    for (size_t i = 0; i < KP_MIN(program->parts.count, SHOWN_PARTS); i++) {
        const struct kp_program_part *part = &program->parts.items[i];
        if ((double)part->ns < KP_NOTABLE_SHARE * (double)total)
            break;
        text = kp_format(pool, "%s%s%s %.0f%%", text, i ? ", " : "", kp_part_name(part),
                         100 * (double)part->ns / (double)total);
        rest -= part->ns;
    }
    return (double)rest < 2 * KP_NOTABLE_SHARE * (double)total
               ? text
               : kp_format(pool, "%s%sothers %.0f%%", text, *text ? ", " : "",
                           100 * (double)rest / (double)total);
}

static int by_time(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    return KP_ORDER(b->ns, a->ns);
}

/* Another profiler's trace has a site for each operator on a line. */
static bool is_on_line(const struct kp_analysis *analysis, uint32_t site, const struct line *line)
{
    const struct kp_position *one = &analysis->sites.all.items[site].position,
                             *other = &analysis->sites.all.items[line->site].position;
    return site == line->site ||
           (one->file && one->file == other->file && one->line == other->line);
}

/* As many as there are sites, largest first. */
static struct line *sum_lines(const struct kp_analysis *analysis, struct kp_pool *pool)
{
    KP_SCRATCH_MAP(numbers);
    struct line *lines = KP_NEW(pool, struct line, analysis->sites.all.count);
    KP_EACH (function, analysis->explanation.program.functions) {
        uint64_t place = kp_place_of(&analysis->sites.all.items[function->site].position);
        struct line *line = &lines[kp_map_number(&numbers, place ? place : function->site) - 1];
        line->site = function->site;
        line->ns += function->state == KP_UNSAMPLED ? 0 : function->ns;
    }
    kp_sort(lines, analysis->sites.all.count, sizeof *lines, by_time);
    return lines;
}

static void add_row(struct kp_sheet *sheet, const struct kp_explanation *explanation, int64_t ns,
                    struct kp_cell name)
{
    KP_SHEET_ROW(sheet, name, kp_integer_cell(ns / (int64_t)kp_steps_counted(&explanation->window)),
                 kp_real_cell((double)ns / (double)explanation->ledger.ns[KP_ACCOUNT_PROGRAM]));
}

static double least_time(const struct kp_explanation *explanation, double share)
{
    return (double)explanation->ledger.ns[KP_ACCOUNT_PROGRAM] *
           fmax(share, KP_FEWEST_SAMPLES / (double)explanation->program.samples);
}

/* Beneath the first `count` lines, the costliest functions of all. */
static void add_lines(struct kp_sheet *sheet, const struct kp_analysis *analysis,
                      const struct line *lines, size_t count, const struct room *room)
{
    struct kp_pool *pool = sheet->pool;
    const struct kp_explanation *explanation = &analysis->explanation;
    double least_ns = least_time(explanation, room->least_function);
    KP_ARRAY(struct kp_program_function) chosen = {0};
    KP_EACH (function, explanation->program.functions)
        for (const struct line *line = lines; line < lines + count; line++) {
            bool repeats_line = function->frame == function->line &&
                                function->state == KP_RUNNING &&
                                (double)(line->ns - function->ns) < least_ns;
            if (is_on_line(analysis, function->site, line) && function->state != KP_UNSAMPLED &&
                !repeats_line && (double)function->ns >= least_ns && chosen.count < room->functions)
                KP_PUSH_IN(pool, chosen, *function);
        }
    for (const struct line *line = lines; line < lines + count; line++) {
        const struct kp_site *site = &analysis->sites.all.items[line->site];
        add_row(sheet, explanation, line->ns,
                kp_line_cell(pool, kp_line_label(pool, site),
                             kp_code_at(analysis->timeline, &site->position, pool)));
        KP_EACH (function, chosen)
            if (is_on_line(analysis, function->site, line))
                add_row(sheet, explanation, function->ns,
                        kp_text_cell(kp_format(pool, "  %s",
                                               kp_describe_function(pool, analysis, function))));
    }
}

/* A function of the user's may hold much time with no one line that stands out. */
static void add_spread_lines(struct kp_sheet *sheet, const struct kp_analysis *analysis,
                             const struct line *lines, size_t count, double least_ns)
{
    KP_SCRATCH_MAP(numbers);
    KP_ARRAY(struct line) functions = {0};
    for (const struct line *line = lines; line < lines + count && line->ns; line++) {
        const struct kp_position *position = &analysis->sites.all.items[line->site].position;
        if (!position->file || !position->function)
            continue;
        uint64_t key = kp_mix((uintptr_t)position->file, (uintptr_t)position->function);
        struct line *function = KP_AT_IN(sheet->pool, functions, kp_map_number(&numbers, key) - 1);
        *function = (struct line){line->site, function->count + 1, function->ns + line->ns};
    }
    KP_SORT(functions, by_time);
    size_t end = sheet->rows.count + SPREAD_FUNCTIONS;
    KP_EACH (function, functions) {
        const struct kp_position *position = &analysis->sites.all.items[function->site].position;
        if (function->count > 1 && (double)function->ns >= least_ns && sheet->rows.count < end)
            add_row(
                sheet, &analysis->explanation, function->ns,
                kp_text_cell(kp_format(sheet->pool, "%u lesser lines of %s (%s)", function->count,
                                       position->function, basename(position->file))));
    }
}

void kp_put_program(struct kp_document *document, const struct kp_analysis *analysis)
{
    static const struct kp_column columns[] = {
        {NULL, "line or function", KP_CELL_CODE, KP_LONG_NAME},
        {NULL, "time", KP_CELL_TIME},
        {NULL, "of program", KP_CELL_SHARE},
        {0},
    };
    KP_SCRATCH(scratch);
    const struct kp_program *program = &analysis->explanation.program;
    if (!kp_program_matters(&analysis->explanation))
        return;
    const char *doubt = kp_doubt_about_program(&scratch, analysis);
    if (program->samples >= KP_FEWEST_FOR_A_SPLIT) {
        const struct room *room = document->medium->brief ? &brief_room : &full_room;
        int64_t total = analysis->explanation.ledger.ns[KP_ACCOUNT_PROGRAM];
        double least_ns = least_time(&analysis->explanation, room->least_line);
        const struct line *lines = sum_lines(analysis, &scratch);
        struct kp_sheet sheet = {"program", columns, &scratch, .obvious = true, .ordered = true};
        size_t shown = 0, count = analysis->sites.all.count;
        while (shown < KP_MIN(room->lines, count) && (double)lines[shown].ns >= least_ns)
            shown++;
        add_lines(&sheet, analysis, lines, shown, room);
        add_spread_lines(&sheet, analysis, lines + shown, count - shown, least_ns);
        const char *parts = describe_parts(&scratch, program, total);
        kp_put_block(document, KP_BLOCK_SECTION,
                     document->medium->brief ? kp_format(&scratch, "Inside program: %s", parts)
                                             : "Inside program",
                     kp_format(&scratch, "By sampled stacks: %s.", parts));
        kp_put_sheet(document, &sheet);
    }
    if (doubt)
        kp_put_block(document, KP_BLOCK_ASIDE, NULL, doubt);
}
