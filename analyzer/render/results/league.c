#include "analyzer/render/results/sides.h"
#include "analyzer/util/text.h"

#include <math.h>

enum {
    LISTED_DIFFERENCES = 9,
    BRIEF_KERNELS = 4, /* for each contestant */
    SHORTEST_TIME = 10 /* ns: less would print as 0.00 µs */
};

#define ACCOUNT_COLUMN(id, name, meaning) {name "_ns", NULL, KP_CELL_TIME},
#define ACCOUNT_CELL(id, ...) account_cell(entrant, KP_ACCOUNT_##id),

static const char *describe_league(struct kp_pool *pool, const struct kp_league *league)
{
    const struct kp_setting *setting = &league->setting;
    const char *size = league->dimensions ? kp_number(pool, setting->rows) : "";
    if (league->dimensions == 2)
        size = kp_format(pool, "%s × %s", size, kp_number(pool, setting->columns));
    const char *text = kp_format(pool, "%s%s%s", size, *size ? " " : "", setting->type);
    if (setting->block[1] > 1)
        text =
            kp_format(pool, "%s · blocks of %u × %u", text, setting->block[0], setting->block[1]);
    else if (setting->block[0] > 1)
        text = kp_format(pool, "%s · blocks of %u", text, setting->block[0]);
    text = kp_format(pool, "%s · step: %s", text, setting->step->meaning);
    return league->device ? kp_format(pool, "%s · %s", text, league->device) : text;
}

/* Adds those of the pairs that differ by half an event per step or more. */
static const char *list(struct kp_pool *pool, const char *text, const kp_pairs *pairs, int *room)
{
    KP_EACH (pair, *pairs) {
        long more = lround(kp_count_of(pair->subject) - kp_count_of(pair->reference));
        if (!more || (*room)-- <= 0)
            continue;
        double bytes = (pair->subject ? pair->subject->bytes : 0) -
                       (pair->reference ? pair->reference->bytes : 0);
        text = kp_format(
            pool, "%s%s%c%s%s", text, *text ? ", " : "", more < 0 ? '-' : '+',
            kp_quantity(pool, (uint64_t)labs(more), kp_pair_name(pair)),
            bytes * (double)more >= 1 ? kp_format(pool, " (%s)", kp_bytes(pool, fabs(bytes))) : "");
    }
    return text;
}

static const char *describe_entrant(struct kp_pool *pool, const struct kp_league *league,
                                    const struct kp_entrant *entrant)
{
    const struct kp_difference *difference = &entrant->difference;
    int64_t gap = difference->gap.step_ns;
    const char *text = kp_format(pool, "within 5%% of %s", league->reference->label);
    if (difference->cause != KP_CAUSE_NONE && gap > 0)
        text = kp_format(pool, "%s more, which is %.0f%% of its step; %s", kp_duration(pool, gap),
                         100 * (double)gap / (double)entrant->step_ns,
                         kp_describe_cause(pool, difference));
    else if (difference->cause != KP_CAUSE_NONE)
        text = kp_format(pool, "%s less; %s", kp_duration(pool, -gap),
                         kp_describe_cause(pool, difference));

    int room = LISTED_DIFFERENCES;
    const char *events = list(pool, "", &difference->transfers, &room);
    events = list(pool, events, &difference->call_kinds, &room);
    if (room < 0)
        events = kp_format(pool, "%s and %d more", events, -room);
    return *events ? kp_format(pool, "%s. Per step: %s.", text, events)
                   : kp_format(pool, "%s.", text);
}

static struct kp_cell account_cell(const struct kp_entrant *entrant, enum kp_account account)
{
    if (!entrant->explained)
        return kp_real_cell(NAN);
    int64_t ns = entrant->difference.subject_ledger.ns[account];
    return (struct kp_cell){ns < SHORTEST_TIME ? "-" : NULL, (double)ns};
}

static void put_order(struct kp_document *document, const struct kp_league *league,
                      struct kp_pool *pool)
{
    static const struct kp_column columns[] = {
        {"name", "contestant", KP_CELL_NAME, KP_LABEL},
        {"step_ns", "step", KP_CELL_TIME},
        {"spread", "±", KP_CELL_SHARE},
        {"ratio", "ratio", KP_CELL_RATIO},
        {"cause", "cause", KP_CELL_WORDS},
        {"first_step_ns", "first step", KP_CELL_TIME},
        {"summary", "what it is", KP_CELL_WORDS, KP_PROSE},
        KP_ACCOUNTS(ACCOUNT_COLUMN){0},
    };
    struct kp_sheet sheet = {KP_RESULT_SHEET, columns, pool};
    KP_EACH (place, league->order) {
        const struct kp_entrant *entrant = *place;
        bool has_cause = entrant->explained && entrant->difference.cause != KP_CAUSE_NONE;
        KP_SHEET_ROW(&sheet, kp_text_cell(entrant->label), kp_integer_cell(entrant->step_ns),
                     kp_real_cell(entrant->spread), kp_real_cell(entrant->ratio),
                     kp_text_cell(has_cause ? kp_cause_names[entrant->difference.cause] : NULL),
                     kp_integer_cell(entrant->first_step_ns), kp_text_cell(entrant->summary),
                     KP_ACCOUNTS(ACCOUNT_CELL));
    }
    kp_put_sheet(document, &sheet);
}

static void put_bars(struct kp_document *document, const struct kp_league *league,
                     struct kp_pool *pool)
{
    struct kp_bar *bars = KP_NEW(pool, struct kp_bar, league->order.count), *bar = bars;
    KP_EACH (place, league->order) {
        const struct kp_entrant *entrant = *place;
        *bar = entrant->explained
                   ? kp_stack_accounts(entrant->difference.subject_ledger.ns)
                   : (struct kp_bar){.count = 1, .segments = {{NULL, 0, entrant->step_ns}}};
        bar->label = entrant->label;
        bar++->value = kp_duration(pool, entrant->step_ns);
    }
    kp_put_bars(document, bars, league->order.count);
}

/* A column for each account that any step has time in. */
static void put_accounts(struct kp_document *document, const struct kp_league *league,
                         struct kp_pool *pool)
{
    struct kp_column columns[KP_ACCOUNT_COUNT + 2] = {{NULL, "contestant", KP_CELL_NAME, KP_LABEL}};
    enum kp_account accounts[KP_ACCOUNT_COUNT + 1];
    size_t count = 1;
    double least = document->medium->brief ? KP_NOTABLE_SHARE : 0;
    for (enum kp_account account = 0; account < KP_ACCOUNT_COUNT; account++) {
        bool used = false;
        KP_EACH (place, league->order)
            used |= account_cell(*place, account).number > least * (double)(*place)->step_ns;
        accounts[count] = account;
        if (used)
            columns[count++] =
                (struct kp_column){NULL, kp_account_descriptions[account].name, KP_CELL_TIME};
    }
    struct kp_sheet sheet = {NULL, columns, pool};
    KP_EACH (place, league->order) {
        struct kp_cell cells[KP_ACCOUNT_COUNT + 1] = {kp_text_cell((*place)->label)};
        for (size_t i = 1; i < count; i++)
            cells[i] = account_cell(*place, accounts[i]);
        if ((*place)->explained)
            kp_add_sheet_row(&sheet, cells, count);
    }
    kp_put_section(document, "Where each step goes", NULL, sheet);
}

static void put_gaps(struct kp_document *document, const struct kp_league *league,
                     struct kp_pool *pool)
{
    struct kp_fact *gaps = KP_NEW(pool, struct kp_fact, league->order.count);
    size_t count = 0;
    KP_EACH (place, league->order)
        if ((*place)->explained && *place != league->reference)
            gaps[count++] =
                (struct kp_fact){(*place)->label, describe_entrant(pool, league, *place)};
    kp_put_facts(document, kp_format(pool, "Against %s", league->reference->label), gaps, count);
}

/* CSV has the league's one table only. */
static void put_programs(struct kp_document *document, const struct kp_league *league)
{
    KP_EACH (place, league->order)
        if ((*place)->explained && !document->medium->for_programs)
            kp_put_program_gap(document, &(*place)->difference,
                               (const char *[]){league->reference->label, (*place)->label});
}

/* The bandwidth is the whole step's, so only the first row has it. */
static void add_kernels(struct kp_sheet *sheet, const struct kp_entrant *entrant, size_t most)
{
    struct kp_cell label = kp_text_cell(entrant->label), none = kp_text_cell("");
    size_t rows = 0;
    KP_EACH (pair, entrant->difference.kernels) {
        const struct kp_tally *kernel = pair->subject;
        if (!kernel || !kp_rows_to_add(sheet, 1, most - rows))
            continue;
        struct kp_tally_cells cells = kp_tally_cells(sheet->pool, kernel);
        KP_SHEET_ROW(sheet, label, {kernel->name, NAN, kernel->name}, cells.count, cells.time,
                     rows ? none : kp_real_cell(entrant->bandwidth), cells.shape, cells.registers);
        rows++;
    }
    if (!rows && !isnan(entrant->bandwidth))
        KP_SHEET_ROW(sheet, label, kp_text_cell("no kernel"), none, none,
                     kp_real_cell(entrant->bandwidth), none, none);
}

static void put_kernels(struct kp_document *document, const struct kp_league *league,
                        struct kp_pool *pool)
{
    const struct kp_column columns[] = {
        {NULL, "contestant", KP_CELL_NAME, KP_LABEL},
        {NULL, "kernel", KP_CELL_NAME, KP_LONG_NAME},
        {NULL, "count", KP_CELL_COUNT},
        {NULL, "time", KP_CELL_TIME},
        {NULL, league->bytes > 0 ? "GB/s" : NULL, KP_CELL_COUNT},
        {NULL, "grid × block", KP_CELL_SHAPE},
        {NULL, "regs", KP_CELL_COUNT},
        {0},
    };
    struct kp_sheet sheet = {NULL, columns, pool};
    KP_EACH (place, league->order)
        if ((*place)->explained)
            add_kernels(&sheet, *place,
                        document->medium->brief ? BRIEF_KERNELS : document->medium->most_rows);
    kp_put_section(document, "Kernels per step", NULL, sheet);
}

void kp_put_league(struct kp_document *document, const struct kp_league *league)
{
    KP_SCRATCH(scratch);
    kp_put_block(document, KP_BLOCK_TITLE, league->workload, describe_league(&scratch, league));
    put_bars(document, league, &scratch);
    put_order(document, league, &scratch);
    KP_EACH (entrant, league->entrants)
        if (entrant->outcome != KP_RAN)
            kp_put_absence(document, entrant->outcome, entrant->label, entrant->summary);
    KP_EACH (warning, league->warnings)
        kp_put_block(document, KP_BLOCK_WARNING, NULL, warning->message);
    if (!league->reference || !league->reference->explained)
        return;
    put_accounts(document, league, &scratch);
    put_gaps(document, league, &scratch);
    put_programs(document, league);
    put_kernels(document, league, &scratch);
    kp_put_detail(document, KP_BLOCK_SECTION, "Versions", NULL);
    KP_EACH (place, league->order)
        kp_put_versions(document, (*place)->label, &(*place)->side);
}
