/* A gap in `program`, told by package, line and function. */
#include "analyzer/render/results/program.h"
#include "analyzer/render/results/sides.h"

#include <math.h>

enum {
    SHOWN_PARTS = 5,
    BRIEF_LINES = 4,
    FULL_LINES = 8,
    BRIEF_FUNCTIONS = 6, /* beneath each line */
    FULL_FUNCTIONS = 12
};

/* Of the whole gap, for `program` to be opened up; and of its own, for a row to be shown. */
static const double notable_gap = 0.1, notable_row = 0.03;

/* The side that spends more there, and whose samples must tell why. */
static const struct kp_side *slower_side(const struct kp_difference *difference)
{
    return difference->gap.ns[KP_ACCOUNT_PROGRAM] < 0 ? difference->reference : difference->subject;
}

/* Neither a small share of the gap, nor a few samples, nor within twice the error of sampling. */
static bool is_notable(const struct kp_difference *difference, const struct kp_portion_gap *gap)
{
    const struct kp_side *sides[] = {difference->reference, difference->subject};
    double ns[2], per_sample[2], variance = 0;
    for (int i = 0; i < 2; i++) {
        double total = sides[i]->accounts[KP_ACCOUNT_PROGRAM];
        size_t samples = sides[i]->program.samples;
        ns[i] = isnan(gap->ns[i]) ? 0 : gap->ns[i];
        per_sample[i] = samples ? total / (double)samples : 0;
        variance += ns[i] * per_sample[i] * (1 - ns[i] / fmax(total, 1));
    }
    int larger = ns[1] > ns[0];
    return fabs(ns[1] - ns[0]) >=
               fmax(notable_row * (double)llabs(difference->gap.ns[KP_ACCOUNT_PROGRAM]),
                    2 * sqrt(fmax(variance, 0))) &&
           ns[larger] >= KP_FEWEST_SAMPLES * per_sample[larger];
}

static const char *describe_parts(struct kp_pool *pool, const struct kp_difference *difference)
{
    const char *text = "";
    size_t shown = 0;
    KP_EACH (part, difference->program.parts)
        if (is_notable(difference, part) && !isnan(kp_gap_of(part)) && shown++ < SHOWN_PARTS)
            text = kp_format(pool, "%s%s %s %s", text, *text ? "," : ":", part->portion->name,
                             kp_signed_duration(pool, llround(kp_gap_of(part))));
    return text;
}

static void add_row(struct kp_sheet *sheet, const char *kind, const struct kp_portion_gap *gap,
                    const struct kp_portion_gap *line)
{
    struct kp_pool *pool = sheet->pool;
    const struct kp_portion *portion = gap->portion;
    struct kp_cell none = kp_real_cell(NAN);
    KP_SHEET_ROW(sheet, kp_text_cell(kind),
                 kp_text_cell(line ? kp_format(pool, "%s: %s", line->portion->name, portion->name)
                                   : portion->name),
                 line ? kp_text_cell(kp_format(pool, "  %s", portion->name))
                      : kp_line_cell(pool, portion->name, portion->text),
                 none, kp_real_cell(gap->ns[0]), none, kp_real_cell(gap->ns[1]),
                 kp_real_cell(kp_gap_of(gap)));
}

static void add_line(struct kp_sheet *sheet, const struct kp_difference *difference,
                     const struct kp_portion_gap *line, size_t room)
{
    add_row(sheet, "line", line, NULL);
    KP_EACH (function, line->functions) {
        const struct kp_portion *portion = function->portion;
        bool repeats_line = line->functions.count == 1 && portion->state == KP_RUNNING &&
                            !portion->position.function;
        if (room && !repeats_line && is_notable(difference, function)) {
            add_row(sheet, "function", function, line);
            room--;
        }
    }
}

void kp_put_program_gap(struct kp_document *document, const struct kp_difference *difference,
                        const char *const labels[2])
{
    KP_SCRATCH(scratch);
    int64_t gap = difference->gap.ns[KP_ACCOUNT_PROGRAM];
    if (difference->cause == KP_CAUSE_NONE || !gap ||
        (double)llabs(gap) < notable_gap * (double)llabs(difference->gap.step_ns))
        return;
    size_t samples = slower_side(difference)->program.samples;
    const char *slower = labels[gap > 0];
    if (samples < KP_FEWEST_FOR_A_SPLIT) {
        kp_put_block(
            document, KP_BLOCK_ASIDE, NULL,
            kp_format(&scratch, "The gap in program cannot be split by function: %s has %s there.",
                      slower,
                      samples
                          ? kp_format(&scratch, "only %s", kp_quantity(&scratch, samples, "sample"))
                          : "no samples"));
        return;
    }
    /* A comparison's tables are one in CSV. */
    const struct kp_column columns[] = {
        {"kind", NULL, KP_CELL_WORDS},
        {"name", NULL, KP_CELL_NAME},
        {NULL, "line or function", KP_CELL_CODE, KP_LONG_NAME},
        {"reference_count", NULL, KP_CELL_COUNT},
        {"reference_ns", labels[0], KP_CELL_TIME},
        {"subject_count", NULL, KP_CELL_COUNT},
        {"subject_ns", labels[1], KP_CELL_TIME},
        {"gap_ns", "gap", KP_CELL_CHANGE},
        {0},
    };
    struct kp_sheet sheet = {KP_RESULT_SHEET, columns, &scratch, .ordered = true};
    bool brief = document->medium->brief;
    size_t room = brief ? BRIEF_LINES : FULL_LINES;
    KP_EACH (line, difference->program.lines)
        if (room && is_notable(difference, line)) {
            add_line(&sheet, difference, line, brief ? BRIEF_FUNCTIONS : FULL_FUNCTIONS);
            room--;
        }
    kp_put_block(document, KP_BLOCK_SECTION,
                 kp_format(&scratch, "Inside %s's %s of program%s", labels[1],
                           kp_signed_duration(&scratch, gap), describe_parts(&scratch, difference)),
                 NULL);
    kp_put_sheet(document, &sheet);
    if (slower_side(difference)->program.rough)
        kp_put_block(document, KP_BLOCK_ASIDE, NULL,
                     kp_format(&scratch, "The split is rough: %s has only %zu samples there.",
                               slower, samples));
}
