#include "analyzer/explain/compare/league.h"

#include "analyzer/util/text.h"

#include <math.h>
#include <string.h>

/* Past this, the recorded run was too unlike the timed ones for its ledger to be a sure guide. */
static const double largest_fit = 1.5;

const char *const kp_outcome_names[KP_OUTCOMES] = {"ran", "skipped", "failed"};

static int by_step(const void *left, const void *right)
{
    const struct kp_entrant *a = *(const struct kp_entrant *const *)left,
                            *b = *(const struct kp_entrant *const *)right;
    return a->step_ns != b->step_ns ? KP_ORDER(a->step_ns, b->step_ns) : KP_ORDER(a, b);
}

static void sum_up_turns(struct kp_entrant *entrant)
{
    kp_sort_samples(&entrant->turns);
    const int64_t *turns = entrant->turns.items;
    size_t last = entrant->turns.count - 1;
    entrant->step_ns = KP_MAX(turns[last / 2], 1);
    int64_t middle_half = turns[last - last / 4] - turns[last / 4];
    entrant->spread = (double)middle_half / 2 / (double)entrant->step_ns;
}

/* Work with no kernel is a copy, which its account then shows whole. */
static double bandwidth_of(const struct kp_side *side, double bytes)
{
    double ns = side->kernels.count ? kp_kernel_time(side) : side->accounts[KP_ACCOUNT_COPY];
    return bytes > 0 && ns > 0 ? bytes / ns : NAN;
}

static bool has_size_of(const struct kp_setting *a, const struct kp_setting *b)
{
    return a->rows == b->rows && a->columns == b->columns && !strcmp(a->type, b->type);
}

static void fit(struct kp_league *league, struct kp_entrant *entrant)
{
    struct kp_pool *pool = &league->pool;
    entrant->recorded_step_ns = llround(entrant->side.step_ns);
    if (has_size_of(&entrant->setting, &league->setting))
        entrant->bandwidth = bandwidth_of(&entrant->side, league->bytes);
    double factor = (double)entrant->step_ns / fmax(entrant->side.step_ns, 1);
    if (fmax(factor, 1 / factor) > largest_fit)
        KP_WARN(&league->warnings, pool, "unlike-recording",
                "%s took %s a step when recorded, so the split of its time is rough",
                entrant->label, kp_duration(pool, entrant->recorded_step_ns));
    if (entrant->side.lacks_device_times)
        KP_WARN(&league->warnings, pool, "no-device-times",
                "%s has no device times, so its waits are unattributed; see kprobe doctor",
                entrant->label);
    kp_fit_side(&entrant->side, (double)entrant->step_ns);
}

/* Frameworks differ in their syncs and kernels by nature, and the tables show how. */
static void explain(struct kp_league *league, struct kp_entrant *entrant)
{
    struct kp_pool *pool = &league->pool;
    entrant->explained = true;
    kp_subtract(&entrant->difference, &league->reference->side, &entrant->side, pool);
    if (fmax(entrant->ratio, 1 / entrant->ratio) < KP_WORTHWHILE)
        entrant->difference.cause = KP_CAUSE_NONE;
    kp_warnings unfair = {0};
    kp_check_fairness(&unfair, &entrant->difference, pool);
    KP_EACH (warning, unfair)
        if (!strcmp(warning->kind, "different-gpu"))
            KP_WARN(&league->warnings, pool, warning->kind, "for %s, %s", entrant->label,
                    warning->message);
}

void kp_rank_league(struct kp_league *league)
{
    KP_EACH (entrant, league->entrants) {
        if (entrant->outcome != KP_RAN)
            continue;
        sum_up_turns(entrant);
        KP_PUSH_IN(&league->pool, league->order, entrant); // NOLINT(bugprone-sizeof-expression)
        if (!league->reference)
            league->reference = entrant;
        entrant->ratio = (double)entrant->step_ns / (double)league->reference->step_ns;
        entrant->bandwidth = NAN;
        if (entrant->side.runs.count)
            fit(league, entrant);
        if (entrant->side.runs.count && league->reference->side.runs.count)
            explain(league, entrant);
    }
    KP_SORT(league->order, by_step); // NOLINT(bugprone-sizeof-expression)
}

void kp_league_deinit(struct kp_league *league)
{
    KP_EACH (entrant, league->entrants) {
        free(entrant->turns.items);
        kp_side_deinit(&entrant->side);
    }
    free(league->entrants.items);
    kp_pool_deinit(&league->pool);
}
