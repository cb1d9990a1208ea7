#include "analyzer/explain/rules/findings.h"

#include "analyzer/explain/loops/loops.h"
#include "analyzer/explain/rules/rule.h"
#include "analyzer/util/spread.h"

#include <math.h>
#include <string.h>

/* In the order in which they run: an earlier rule's finding may stand for a later one's. */
/* clang-format off */
#define RULES(EACH) \
    EACH(managed_memory) EACH(setup_in_loop) EACH(recompile) EACH(slow_dispatch) \
    EACH(scalar_access) EACH(alloc_in_loop) EACH(sync_in_loop) \
    EACH(round_trip_copy) EACH(pageable_copy) EACH(blocking_copy) EACH(default_stream) \
    EACH(redundant_call) EACH(slow_call) EACH(launch_bound) \
    EACH(device_gaps) EACH(host_stall) EACH(small_grid) EACH(cold_measurement) \
    EACH(hot_kernel)
/* clang-format on */

#define DECLARE(name) extern const struct kp_rule kp_##name##_rule;
RULES(DECLARE)

#define ADDRESS(name) &kp_##name##_rule,
static const struct kp_rule *const rules[] = {RULES(ADDRESS)};

/* A rank times this comes just after it. */
static const double just_below = 1 - 1e-9;

/* A graph also lets the device work through a stall. Where this share of its gain is the stall's,
 * the stall is the cause, and the launches a symptom. */
static const double stall_share = 2.0 / 3;

/* A fix that saves less than this share of what another does is not the cause of that. */
static const double cause_share = 0.5;

enum {
    /* A wait that comes once in each step is this many times the other gaps at its place, and at
     * least one part in as many of the step. */
    HABIT_FACTOR = 10
};

const char *kp_rule_name(const struct kp_rule *rule)
{
    return rule->name;
}

bool kp_is_about_work(const struct kp_finding *finding)
{
    return finding->rule->traits & KP_NO_OVERHEAD && isnan(finding->speedup);
}

bool kp_is_blamed(const struct kp_inquiry *inquiry, uint32_t site, const char *rule)
{
    KP_EACH (finding, *inquiry->findings)
        if (finding->site == site && strcmp(finding->rule->name, rule) == 0)
            return true;
    return false;
}

static double saving(const struct kp_finding *finding)
{
    return 1 - 1 / finding->speedup;
}

/* The smallest gain among the findings that may be the cause of this one. */
static double smallest_cause(const kp_findings *findings, const struct kp_finding *symptom)
{
    double smallest = INFINITY;
    KP_EACH (finding, *findings)
        if ((finding->rule->traits & symptom->rule->follows) && finding->speedup >= KP_WORTHWHILE &&
            saving(finding) >= cause_share * saving(symptom))
            smallest = fmin(smallest, finding->speedup);
    return smallest;
}

static int compare_findings(const void *left, const void *right)
{
    const struct kp_finding *a = left, *b = right;
    if (a->rank != b->rank)
        return KP_ORDER(b->rank, a->rank);
    if (a->speedup != b->speedup && !isnan(a->speedup) && !isnan(b->speedup))
        return KP_ORDER(b->speedup, a->speedup);
    if (kp_is_about_work(a) && kp_is_about_work(b))
        return KP_ORDER(b->share, a->share);
    if (a->count != b->count)
        return KP_ORDER(b->count, a->count);
    return a->rule != b->rule ? strcmp(a->rule->name, b->rule->name) : KP_ORDER(a->site, b->site);
}

/* The interpreter's own pauses are never meant, and so come before any fix that would hide them. */
static bool is_pause(const struct kp_finding *finding)
{
    return finding->state == KP_GC || finding->state == KP_GIL;
}

static void put_stalls_before_symptoms(kp_findings *findings)
{
    KP_EACH (other, *findings)
        KP_EACH (stall, *findings)
            if (stall->rule == &kp_host_stall_rule && other->rule != stall->rule &&
                (other->rule == &kp_launch_bound_rule || is_pause(stall)) &&
                stall->speedup >= KP_WORTHWHILE && !other->leads &&
                saving(stall) >= stall_share * saving(other))
                other->rank = fmin(other->rank, stall->rank * just_below);
}

static void put_blockers_first(kp_findings *findings)
{
    KP_EACH (graph, *findings)
        KP_EACH (blocker, *findings)
            if (kp_requires(graph, blocker))
                blocker->rank = fmax(blocker->rank, graph->rank / just_below);
}

/* By gain, except that a symptom waits behind its possible causes. Findings with no prediction
 * come between the worthwhile ones and the rest. */
static void rank(kp_findings *findings)
{
    KP_EACH (finding, *findings) {
        double ceiling =
            is_pause(finding) ? INFINITY : smallest_cause(findings, finding) * just_below;
        finding->rank = isnan(finding->speedup) ? KP_WORTHWHILE * just_below * just_below
                                                : fmin(finding->speedup, ceiling);
        if (kp_is_about_work(finding))
            finding->rank = 0;
        if (finding->leads)
            finding->rank = INFINITY;
    }
    put_stalls_before_symptoms(findings);
    put_blockers_first(findings);
    KP_SORT(*findings, compare_findings);
}

/* Code that a step runs many times may wait for long just once in it. That is no hiccup either. */
struct habit {
    int64_t median, each_step; /* the latter is 0 if there is no such wait */
};

static struct habit habit_of(kp_samples *gaps, const struct kp_window *window)
{
    size_t steps = window->steps.count;
    int64_t each_step =
        steps >= KP_FEWEST_STEPS && gaps->count >= 2 * steps
            ? kp_sample_of_rank(gaps, gaps->count - (size_t)((double)steps * KP_EACH_STEP))
            : 0;
    int64_t median = kp_median_of(gaps);
    return (struct habit){median, each_step / HABIT_FACTOR > median &&
                                          each_step * HABIT_FACTOR >= window->median_step
                                      ? each_step
                                      : 0};
}

static const int64_t *find_usual_gaps(const struct kp_inquiry *inquiry, struct kp_pool *pool)
{
    KP_SCRATCH_MAP(numbers);
    KP_ARRAY(kp_samples) samples = {0};
    const struct kp_call *calls = inquiry->timeline->calls.items;
    int64_t *gaps = KP_NEW(pool, int64_t, inquiry->timeline->calls.count);
    KP_EACH_CALL (index, inquiry->window) {
        uint32_t after = inquiry->graph->calls[index].after;
        uint64_t key =
            kp_mix(kp_stack_key(&calls[index]), after == KP_NONE ? 0 : kp_stack_key(&calls[after]));
        uint32_t number = kp_map_number(&numbers, key);
        kp_samples *alike = KP_AT_IN(pool, samples, number - 1);
        KP_PUSH(*alike, inquiry->graph->untraced.calls[index].gap);
        gaps[index] = number - 1;
    }
    struct habit *habits = KP_NEW(pool, struct habit, samples.count);
    for (size_t i = 0; i < samples.count; i++)
        habits[i] = habit_of(&samples.items[i], inquiry->window);
    KP_EACH_CALL (index, inquiry->window) {
        const struct habit *habit = &habits[gaps[index]];
        bool is_long =
            habit->each_step && inquiry->graph->untraced.calls[index].gap * 2 >= habit->each_step;
        gaps[index] = is_long ? habit->each_step : habit->median;
    }
    return gaps;
}

static const struct kp_mixture **find_mixtures(const struct kp_inquiry *inquiry,
                                               struct kp_pool *pool)
{
    if (!inquiry->gaps->mixtures.count)
        return NULL;
    const struct kp_mixture **mixtures =
        KP_NEW(pool, const struct kp_mixture *, inquiry->timeline->calls.count);
    KP_EACH_CALL (index, inquiry->window)
        mixtures[index] = kp_mixture_of(inquiry->gaps, inquiry->graph->calls[index].after, index);
    return mixtures;
}

void kp_find_fixes(struct kp_inquiry *inquiry)
{
    KP_SCRATCH(scratch);
    inquiry->scratch = &scratch;
    inquiry->usual_gaps = find_usual_gaps(inquiry, &scratch);
    inquiry->mixtures = find_mixtures(inquiry, &scratch);
    inquiry->claims = KP_NEW(&scratch, uint8_t, inquiry->timeline->calls.count);
    kp_find_overheads(inquiry);
    kp_find_fetches(inquiry);
    KP_EACH (step, inquiry->window->steps)
        inquiry->skips |= step->skipped > 0;
    for (size_t i = 0; i < KP_COUNT(rules); i++) {
        inquiry->rule = rules[i];
        inquiry->suspects.count = 0;
        inquiry->ceiling = INFINITY;
        rules[i]->find(inquiry);
    }
    rank(inquiry->findings);
}
