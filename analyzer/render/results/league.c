#include "analyzer/render/compare/phrases.h"
#include "analyzer/render/results/results.h"
#include "analyzer/util/text.h"

#include <math.h>

#define ACCOUNT_COLUMN(id, name, meaning) {name "_ns", NULL, KP_CELL_TIME},
#define ACCOUNT_CELL(id, ...) account_cell(entrant, KP_ACCOUNT_##id),

static struct kp_cell account_cell(const struct kp_entrant *entrant, enum kp_account account)
{
    return kp_integer_cell(entrant->explained ? entrant->difference.subject_ledger.ns[account]
                                              : KP_UNKNOWN);
}

static void put_order(struct kp_document *document, const struct kp_league *league,
                      struct kp_pool *pool)
{
    static const struct kp_column columns[] = {
        {"name", "contestant", KP_CELL_NAME},     {"step_ns", "step", KP_CELL_TIME},
        {"spread", "±", KP_CELL_SHARE},           {"ratio", "ratio", KP_CELL_RATIO},
        {"cause", "cause", KP_CELL_WORDS},        {"first_step_ns", "first step", KP_CELL_TIME},
        {"summary", "what it is", KP_CELL_WORDS}, KP_ACCOUNTS(ACCOUNT_COLUMN){0},
    };
    struct kp_sheet sheet = {KP_RESULT_SHEET, columns, pool, .whole = true};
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
    struct kp_column columns[KP_ACCOUNT_COUNT + 2] = {{NULL, "contestant", KP_CELL_NAME}};
    enum kp_account accounts[KP_ACCOUNT_COUNT + 1];
    size_t count = 1;
    for (enum kp_account account = 0; account < KP_ACCOUNT_COUNT; account++) {
        bool used = false;
        KP_EACH (place, league->order)
            used |= account_cell(*place, account).number > 0;
        accounts[count] = account;
        if (used)
            columns[count++] =
                (struct kp_column){NULL, kp_account_descriptions[account].name, KP_CELL_TIME};
    }
    struct kp_sheet sheet = {NULL, columns, pool, .whole = true};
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
    bool begun = false;
    KP_EACH (place, league->order) {
        if (!(*place)->explained || *place == league->reference)
            continue;
        if (!begun)
            kp_put_block(document, KP_BLOCK_SECTION,
                         kp_format(pool, "Against %s", league->reference->label), NULL);
        begun = true;
        kp_put_block(document, KP_BLOCK_FACT, (*place)->label,
                     kp_describe_entrant(pool, league, *place));
    }
}

static void put_kernels(struct kp_document *document, const struct kp_league *league,
                        struct kp_pool *pool)
{
    static const struct kp_column columns[] = {
        {NULL, "contestant", KP_CELL_NAME},    {NULL, "kernel", KP_CELL_NAME},
        {NULL, "count", KP_CELL_COUNT},        {NULL, "time", KP_CELL_TIME},
        {NULL, "grid × block", KP_CELL_WORDS}, {NULL, "registers", KP_CELL_COUNT},
        {NULL, "step's GB/s", KP_CELL_COUNT},  {0},
    };
    struct kp_sheet sheet = {NULL, columns, pool, .whole = true};
    KP_EACH (place, league->order)
        KP_EACH (kernel, (*place)->side.kernels) {
            struct kp_tally_cells cells = kp_tally_cells(pool, kernel);
            KP_SHEET_ROW(&sheet, kp_text_cell((*place)->label), {kernel->name, NAN, kernel->name},
                         cells.count, cells.time, cells.shape, cells.registers,
                         kp_real_cell((*place)->bandwidth));
        }
    kp_put_section(document, "Kernels per step", NULL, sheet);
}

void kp_put_league(struct kp_document *document, const struct kp_league *league)
{
    KP_SCRATCH(scratch);
    kp_put_block(document, KP_BLOCK_TITLE, kp_format(&scratch, "Reference: %s", league->workload),
                 kp_describe_league(&scratch, league));
    put_bars(document, league, &scratch);
    put_order(document, league, &scratch);
    KP_EACH (entrant, league->entrants)
        if (entrant->outcome != KP_RAN)
            kp_put_block(
                document, KP_BLOCK_ASIDE,
                kp_format(&scratch, "%s %s", entrant->label, kp_outcome_names[entrant->outcome]),
                entrant->summary);
    KP_EACH (warning, league->warnings)
        kp_put_block(document, KP_BLOCK_WARNING, NULL, warning->message);
    if (!league->reference || !league->reference->explained)
        return;
    put_gaps(document, league, &scratch);
    put_accounts(document, league, &scratch);
    put_kernels(document, league, &scratch);
    kp_put_block(document, KP_BLOCK_SECTION, "Versions", NULL);
    KP_EACH (place, league->order)
        kp_put_versions(document, (*place)->label, &(*place)->side);
}
