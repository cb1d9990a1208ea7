#include "analyzer/render/results/sides.h"
#include "analyzer/util/text.h"

#include <math.h>

enum {
    COMMAND_COLUMNS = 36, /* so that a side takes one line */
    GAP_COLUMN = 6,       /* of account_columns */
    FEWEST_EVENTS = 12    /* their rows are short, and the cause may be in the last */
};

/* The tables have the same keys, so that in CSV they are one. */
static const struct kp_column account_columns[] = {
    {"kind", NULL, KP_CELL_WORDS},
    {"name", "account", KP_CELL_ACCOUNT, KP_LABEL},
    {"reference_count", NULL, KP_CELL_COUNT},
    {"reference_ns", "reference", KP_CELL_TIME},
    {"subject_count", NULL, KP_CELL_COUNT},
    {"subject_ns", "subject", KP_CELL_TIME},
    {"gap_ns", "gap", KP_CELL_CHANGE},
    {NULL, NULL, KP_CELL_BAR},
    {NULL, "spent", KP_CELL_WORDS, KP_PROSE},
    {0},
};

static const struct kp_column kernel_columns[] = {
    {"kind", NULL, KP_CELL_WORDS},
    {"name", "kernel", KP_CELL_NAME, KP_LONG_NAME},
    {"reference_count", "reference", KP_CELL_COUNT},
    {"reference_ns", "time", KP_CELL_TIME},
    {NULL, "grid × block", KP_CELL_SHAPE},
    {NULL, "regs", KP_CELL_COUNT},
    {"subject_count", "subject", KP_CELL_COUNT},
    {"subject_ns", "time", KP_CELL_TIME},
    {NULL, "grid × block", KP_CELL_SHAPE},
    {NULL, "regs", KP_CELL_COUNT},
    {"gap_ns", "gap", KP_CELL_CHANGE, KP_EXTRA},
    {0},
};

static const struct kp_column event_columns[] = {
    {"kind", NULL, KP_CELL_WORDS},
    {"name", "copy or call", KP_CELL_NAME, KP_LONG_NAME},
    {"reference_count", "reference", KP_CELL_COUNT},
    {"reference_ns", NULL, KP_CELL_TIME},
    {"subject_count", "subject", KP_CELL_COUNT},
    {"subject_ns", NULL, KP_CELL_TIME},
    {"gap_ns", NULL, KP_CELL_CHANGE},
    {0},
};

static const char *describe_side(struct kp_pool *pool, const struct kp_side *side)
{
    const char *text = kp_clip(pool, kp_printable(pool, side->command), COMMAND_COLUMNS);
    if (side->device)
        text = kp_format(pool, "%s · %s", text, side->device);
    if (side->runs.count > 1)
        text = kp_format(pool, "%s · %s", text, kp_quantity(pool, side->runs.count, "run"));
    const char *step = kp_duration(pool, llround(side->step_ns));
    if (side->lacks_loop)
        return kp_format(pool, "%s · %s, taken whole", text, step);
    text = kp_format(pool, "%s · %s of %s", text, kp_quantity(pool, side->steps, "step"), step);
    return side->site.position.file
               ? kp_format(pool, "%s at %s", text, kp_site_label(pool, &side->site))
               : text;
}

static const char *describe_standing(struct kp_pool *pool, const struct kp_comparison *comparison)
{
    const struct kp_interval *interval = &comparison->interval;
    const struct kp_difference *difference = &comparison->difference;
    if (comparison->mismatch)
        return "there is no verdict, since the two steps are not the same thing";
    const char *ratio =
        kp_format(pool, "%s the reference's time (95%%: %s to %s)", kp_ratio(pool, interval->ratio),
                  kp_ratio(pool, interval->low), kp_ratio(pool, interval->high));
    if (comparison->standing == KP_SAME)
        return kp_format(pool, "%s: any difference is under 5%%", ratio);
    if (comparison->standing == KP_UNCLEAR && interval->design == KP_FEW_RUNS)
        return kp_format(pool,
                         "%s, which is within how runs usually vary; record %d or more runs of "
                         "each in turn, and give them to --reference and --subject",
                         ratio, KP_ENOUGH_RUNS);
    if (comparison->standing == KP_UNCLEAR)
        return kp_format(pool, "%s, which is within how these runs vary; more runs would narrow it",
                         ratio);
    return kp_format(
        pool, "%s: %s %s%s, %s", ratio, kp_duration(pool, llabs(difference->gap.step_ns)),
        comparison->standing == KP_SLOWER ? "more" : "less",
        difference->subject->lacks_loop ? "" : " per step", kp_describe_cause(pool, difference));
}

static struct kp_bar side_bar(struct kp_pool *pool, const char *label,
                              const struct kp_step_ledger *ledger)
{
    struct kp_bar bar = kp_stack_accounts(ledger->ns);
    bar.label = label;
    bar.value = kp_duration(pool, ledger->step_ns);
    return bar;
}

/* What adds time comes before what saves it, each largest first, so the walk never goes below 0. */
static int compare_gaps(const void *left, const void *right)
{
    const struct kp_segment *a = left, *b = right;
    return (a->length > 0) != (b->length > 0) ? KP_ORDER(b->length, a->length)
                                              : KP_ORDER(llabs(b->length), llabs(a->length));
}

static void put_waterfall(struct kp_document *document, const struct kp_difference *difference,
                          struct kp_pool *pool)
{
    struct kp_segment gaps[KP_ACCOUNT_COUNT];
    for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
        gaps[account] = (struct kp_segment){kp_account_descriptions[account].name, 0,
                                            difference->gap.ns[account]};
    kp_sort(gaps, KP_ACCOUNT_COUNT, sizeof *gaps, compare_gaps);

    struct kp_bar bars[KP_ACCOUNT_COUNT + 2] = {
        side_bar(pool, "reference", &difference->reference_ledger)};
    size_t count = 1;
    int64_t reached = difference->reference_ledger.step_ns;
    for (const struct kp_segment *gap = gaps; gap < gaps + KP_ACCOUNT_COUNT; gap++) {
        if (gap->length)
            bars[count++] = (struct kp_bar){gap->account,
                                            kp_signed_duration(pool, gap->length),
                                            1,
                                            {{gap->account, KP_MIN(reached, reached + gap->length),
                                              llabs(gap->length), gap->length < 0}}};
        reached += gap->length;
    }
    bars[count++] = side_bar(pool, "subject", &difference->subject_ledger);
    kp_put_bars(document, bars, count);
}

static void add_account(struct kp_sheet *sheet, const char *kind, const char *name,
                        const char *meaning, int64_t from, int64_t to, double share)
{
    struct kp_cell none = kp_real_cell(NAN);
    KP_SHEET_ROW(sheet, kp_text_cell(kind), kp_text_cell(name), none, kp_integer_cell(from), none,
                 kp_integer_cell(to), kp_integer_cell(to - from),
                 kp_real_cell(share >= KP_NOTABLE_SHARE ? share : NAN), kp_text_cell(meaning));
}

static int compare_rows_by_gap(const void *left, const void *right)
{
    const struct kp_row *a = left, *b = right;
    return KP_ORDER(fabs(b->cells[GAP_COLUMN].number), fabs(a->cells[GAP_COLUMN].number));
}

static void put_accounts(struct kp_document *document, const struct kp_difference *difference,
                         struct kp_pool *pool)
{
    const struct kp_step_ledger *from = &difference->reference_ledger,
                                *to = &difference->subject_ledger;
    struct kp_sheet sheet = {KP_RESULT_SHEET, account_columns, pool};
    double longer = (double)KP_MAX(KP_MAX(from->step_ns, to->step_ns), 1);
    double least = document->medium->brief ? KP_NOTABLE_SHARE * longer : 0;
    for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
        if ((double)KP_MAX(from->ns[account], to->ns[account]) > least)
            add_account(&sheet, "account", kp_account_descriptions[account].name,
                        kp_account_descriptions[account].meaning, from->ns[account],
                        to->ns[account], (double)llabs(difference->gap.ns[account]) / longer);
    if (!document->medium->for_programs)
        KP_SORT(sheet.rows, compare_rows_by_gap);
    add_account(&sheet, "step", "step", "in all", from->step_ns, to->step_ns, NAN);
    kp_put_detail(document, KP_BLOCK_SECTION, "From reference to subject",
                  "The mean step of each, without kprobe, and the gap by account.");
    put_waterfall(document, difference, pool);
    kp_put_sheet(document, &sheet);
    kp_put_program_gap(document, difference, (const char *[]){"reference", "subject"});
}

static void put_kernels(struct kp_document *document, const kp_pairs *kernels, struct kp_pool *pool)
{
    struct kp_sheet sheet = {KP_RESULT_SHEET, kernel_columns, pool};
    size_t count = kp_rows_to_add(&sheet, kernels->count, document->medium->most_rows);
    for (size_t i = 0; i < count; i++) {
        const struct kp_pair *pair = &kernels->items[i];
        struct kp_tally_cells from = kp_tally_cells(pool, pair->reference),
                              to = kp_tally_cells(pool, pair->subject);
        const char *name = pair->by_position ? kp_format(pool, "%s / %s", pair->reference->name,
                                                         pair->subject->name)
                                             : kp_pair_name(pair);
        KP_SHEET_ROW(&sheet, kp_text_cell("kernel"), {name, NAN, name}, from.count, from.time,
                     from.shape, from.registers, to.count, to.time, to.shape, to.registers,
                     kp_real_cell(to.time.number - from.time.number));
    }
    kp_put_section(document, "Kernels per step", NULL, sheet);
}

static void add_events(struct kp_sheet *sheet, const char *kind, const kp_pairs *pairs, size_t most)
{
    struct kp_cell none = kp_real_cell(NAN);
    for (size_t i = 0, count = kp_rows_to_add(sheet, pairs->count, KP_MAX(most, FEWEST_EVENTS));
         i < count; i++) {
        const struct kp_pair *pair = &pairs->items[i];
        KP_SHEET_ROW(sheet, kp_text_cell(kind), kp_text_cell(kp_pair_name(pair)),
                     kp_tally_cells(sheet->pool, pair->reference).count, none,
                     kp_tally_cells(sheet->pool, pair->subject).count, none, none);
    }
}

void kp_put_comparison(struct kp_document *document, const struct kp_comparison *comparison)
{
    KP_SCRATCH(scratch);
    const struct kp_difference *difference = &comparison->difference;
    const struct kp_fact sides[] = {{"reference", describe_side(&scratch, difference->reference)},
                                    {"subject", describe_side(&scratch, difference->subject)}};
    kp_put_detail(document, KP_BLOCK_TITLE, "Comparison", NULL);
    kp_put_facts(document, NULL, sides, KP_COUNT(sides));
    kp_put_block(document, KP_BLOCK_VERDICT, kp_standing_names[comparison->standing],
                 describe_standing(&scratch, comparison));
    if (document->medium->brief && !comparison->mismatch)
        put_accounts(document, difference, &scratch);
    KP_EACH (warning, comparison->warnings)
        kp_put_block(document, KP_BLOCK_WARNING, NULL, warning->message);
    if (!document->medium->brief && !comparison->mismatch)
        put_accounts(document, difference, &scratch);
    put_kernels(document, &difference->kernels, &scratch);

    struct kp_sheet events = {KP_RESULT_SHEET, event_columns, &scratch};
    add_events(&events, "copy", &difference->transfers, document->medium->most_rows);
    add_events(&events, "call", &difference->calls, document->medium->most_rows);
    kp_put_section(document, "Copies and calls per step, where they differ", NULL, events);
    kp_put_detail(document, KP_BLOCK_SECTION, "Versions", NULL);
    kp_put_versions(document, "Reference", difference->reference);
    kp_put_versions(document, "Subject", difference->subject);
}
