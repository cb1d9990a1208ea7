#include "analyzer/render/results/loops.h"
#include "analyzer/render/results/process.h"
#include "analyzer/render/results/program.h"
#include "analyzer/render/results/sides.h"

#include <math.h>

static const struct {
    const char *name, *difference; /* the latter from the rung above */
} rungs[KP_LADDER_RUNGS] = {
    {"the program"},
    {"from C, with its waits", "the framework and your code"},
    {"from C, with one wait", "waiting"},
    {"as one graph", "launching"},
    {"the kernels alone", "copies and gaps"},
};

static int64_t time_of(const struct kp_native *native, int rung)
{
    return native->ladder[rung].median;
}

static const char *describe_steps(struct kp_pool *pool, const struct kp_native *native)
{
    const struct kp_twin_result *twin = &native->twin;
    const char *operations = kp_quantity(pool, twin->most_operations, "operation");
    if (twin->fewest_operations < twin->most_operations)
        operations =
            kp_format(pool, "%s to %s", kp_number(pool, twin->fewest_operations), operations);
    return kp_format(pool, "%s of %s captured%s%s", kp_quantity(pool, twin->steps, "step"),
                     operations,
                     twin->streams > 1 ? kp_format(pool, ", on %u streams", twin->streams) : "",
                     kp_describe_loop(pool, &native->analysis->explanation));
}

static const char *describe_outcome(struct kp_pool *pool, const struct kp_native *native)
{
    int64_t program = time_of(native, KP_LADDER_PROGRAM),
            twin = time_of(native, KP_LADDER_TWIN + KP_RUNG_NATIVE);
    const char *text = kp_format(pool, "the same work from C takes %s", kp_duration(pool, twin));
    return program == KP_UNKNOWN ? text
                                 : kp_format(pool, "%s; the program takes %s as long", text,
                                             kp_ratio(pool, (double)program / (double)twin));
}

static const char *describe_check(struct kp_pool *pool, const struct kp_twin_result *twin)
{
    const char *changed = kp_bytes(pool, (double)twin->changed_bytes),
               *differing = kp_bytes(pool, (double)twin->differing_bytes),
               *varying = kp_bytes(pool, (double)twin->varying_bytes);
    switch (twin->check) {
    case KP_TWIN_IDENTICAL:
        return kp_format(
            pool,
            "identical. The steps changed %s of device memory, and the twin left the same bytes.",
            changed);
    case KP_TWIN_VARIES:
        return kp_format(pool,
                         "varies. The steps changed %s of device memory, and the twin differs in "
                         "%s; two runs of the twin differ in %s, as with atomics.",
                         changed, differing, varying);
    case KP_TWIN_UNCHECKED:
        return "unchecked. The steps left device memory as it was, so any twin would look right.";
    default:
        return kp_format(
            pool,
            "the steps changed %s of device memory, and the twin differs from them in %s, but from "
            "itself in %s. It is not the same work, so no time is claimed.",
            changed, differing, varying);
    }
}

static void put_ladder(struct kp_document *document, const struct kp_native *native,
                       struct kp_pool *pool)
{
    static const struct kp_column columns[] = {
        {"rung", "rung", KP_CELL_WORDS, KP_LABEL},
        {"step_ns", "step", KP_CELL_TIME},
        {"low_ns", NULL, KP_CELL_TIME},
        {"high_ns", NULL, KP_CELL_TIME},
        {NULL, "±", KP_CELL_SHARE},
        {"estimate_ns", "model", KP_CELL_TIME},
        {"saved_ns", "less", KP_CELL_TIME},
        {"difference", "which is", KP_CELL_WORDS, KP_PROSE},
        {0},
    };
    struct kp_sheet sheet = {KP_RESULT_SHEET, columns, pool, .ordered = true};
    struct kp_bar bars[KP_LADDER_RUNGS], *bar = bars;
    int64_t above = KP_UNKNOWN;
    for (int i = 0; i < KP_LADDER_RUNGS; i++) {
        struct kp_step_times times = native->ladder[i];
        if (times.median == KP_UNKNOWN)
            continue;
        const char *difference = rungs[i].difference;
        if (i == KP_LADDER_KERNELS && time_of(native, i - 1) == KP_UNKNOWN)
            difference = "launching, copies and gaps";
        bool saves = above != KP_UNKNOWN && times.median < above;
        KP_SHEET_ROW(&sheet, kp_text_cell(rungs[i].name), kp_integer_cell(times.median),
                     kp_integer_cell(times.low), kp_integer_cell(times.high),
                     kp_real_cell(times.median
                                      ? (double)(times.high - times.low) / 2 / (double)times.median
                                      : NAN),
                     kp_integer_cell(native->estimates[i]),
                     kp_integer_cell(saves ? above - times.median : KP_UNKNOWN),
                     kp_text_cell(saves ? difference : ""));
        *bar++ = (struct kp_bar){
            rungs[i].name, kp_duration(pool, times.median), 1, {{NULL, 0, times.median}}};
        above = above == KP_UNKNOWN ? times.median : KP_MIN(above, times.median);
    }
    kp_put_bars(document, bars, (size_t)(bar - bars));
    kp_put_sheet(document, &sheet);
    if (native->analysis->explanation.ledger.ns[KP_ACCOUNT_SCALAR] &&
        native->estimates[KP_LADDER_TWIN + KP_RUNG_NATIVE] != KP_UNKNOWN)
        kp_put_block(document, KP_BLOCK_ASIDE, NULL,
                     "The model leaves out scalar reads and writes; the twin repeats them.");
}

void kp_put_native(struct kp_document *document, const struct kp_native *native)
{
    KP_SCRATCH(scratch);
    struct kp_pool *pool = &scratch;
    kp_put_block(document, KP_BLOCK_TITLE, kp_describe_process(pool, native->analysis),
                 describe_steps(pool, native));
    if (native->twin.check == KP_TWIN_DIFFERENT) {
        kp_put_block(document, KP_BLOCK_VERDICT, "different", describe_check(pool, &native->twin));
    } else {
        kp_put_block(document, KP_BLOCK_VERDICT, "native", describe_outcome(pool, native));
        put_ladder(document, native, pool);
        kp_put_block(document, KP_BLOCK_ASIDE, "Check", describe_check(pool, &native->twin));
        kp_put_program(document, native->analysis);
    }
    KP_EACH (warning, native->warnings)
        kp_put_block(document, KP_BLOCK_WARNING, NULL, warning->message);
}
