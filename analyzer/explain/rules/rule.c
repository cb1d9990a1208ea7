#include "analyzer/explain/rules/rule.h"

#include "analyzer/explain/host/lines.h"
#include "analyzer/explain/loops/loops.h"
#include "analyzer/util/spread.h"
#include "analyzer/util/text.h"

#include <math.h>
#include <string.h>

enum {
    MOST_LINES = 12,        /* each costs a replay */
    OUTLIER_FACTOR = 5,     /* times the median: a step so long holds a pause */
    SHORTEST_STEP_NS = 500, /* under any driver call, so what is left of the step is noise */
};

/* A smaller gain is within the error of a replay. */
static const double mentionable = 1.01;

void kp_suspect(struct kp_inquiry *inquiry, uint32_t call, uint32_t site,
                const struct kp_wording *wording)
{
    if (!(inquiry->claims[call] & KP_CLAIMS_CALL))
        KP_PUSH_IN(inquiry->scratch, inquiry->suspects, (struct kp_suspect){call, site, wording});
}

uint32_t kp_pair_allocation(const struct kp_inquiry *inquiry, struct kp_map *allocations,
                            uint32_t index)
{
    const struct kp_call *call = kp_call_at(inquiry, index);
    if (call->category == KP_ALLOC)
        kp_map_put(allocations, call->destination, index + 1);
    return call->category == KP_FREE ? kp_map_get(allocations, call->destination) - 1 : KP_NONE;
}

void kp_reset_plan(struct kp_inquiry *inquiry)
{
    kp_copy_plan(&inquiry->plan, &inquiry->graph->untraced, inquiry->timeline);
}

static bool in_each_step(const struct kp_window *window, size_t count, size_t steps)
{
    return window->loop_steps && steps && (double)count / (double)steps >= KP_EACH_STEP;
}

/* The gain over the steps of ordinary length alone. */
static double ordinary_gain(const struct kp_inquiry *inquiry, const struct kp_schedule *fixed)
{
    const struct kp_window *window = inquiry->window;
    int64_t before = 0, after = 0;
    for (size_t i = 0; i < window->steps.count; i++)
        if (kp_step_length(&window->steps.items[i]) / OUTLIER_FACTOR <= window->median_step) {
            before += inquiry->untraced->steps[i];
            after += kp_step_length(&fixed->steps[i]);
        }
    return after ? (double)before / (double)after : INFINITY;
}

double kp_predict(const struct kp_inquiry *inquiry, size_t count)
{
    if (!inquiry->untraced)
        return NAN;
    struct kp_schedule *fixed = kp_replay(inquiry->schedule, &inquiry->plan);
    if (fixed->duration < SHORTEST_STEP_NS * (int64_t)inquiry->window->steps.count)
        return NAN;
    double gain = (double)inquiry->untraced->duration / (double)fixed->duration;
    /* A pause that happened to fall inside a removed call is not the fix's to claim. */
    if (in_each_step(inquiry->window, count, inquiry->window->steps.count))
        gain = fmin(gain, ordinary_gain(inquiry, fixed));
    return fmax(fmin(gain, inquiry->ceiling), 1);
}

const char *kp_summarize(const struct kp_inquiry *inquiry, uint32_t site, size_t count,
                         size_t steps, const struct kp_wording *wording)
{
    const struct kp_window *window = inquiry->window;
    struct kp_pool *pool = inquiry->pool;
    const char *label = kp_site_label(pool, &inquiry->sites->all.items[site]);
    bool each_step = in_each_step(window, count, steps);
    const char *things =
        kp_quantity(pool, each_step ? (count + steps / 2) / steps : count, wording->noun);
    const char *when = each_step ? " per step"
                       : window->loop_steps
                           ? kp_format(pool, " in %s", kp_quantity(pool, steps, "step"))
                           : "";
    return kp_format(pool, "%s %s %s%s.", site ? label : "A thread with no known line",
                     wording->verb, things, when);
}

uint32_t kp_stack_of_call(const struct kp_inquiry *inquiry, uint32_t call)
{
    return kp_whole_stack(inquiry->gaps->stacks,
                          kp_raw_stacks_of(inquiry->timeline, inquiry->sites, call));
}

/* The most frequent stack of the line's suspects. For a rule that names none, what the line's
 * submissions in one step have in common. */
static uint32_t stack_of_line(const struct kp_inquiry *inquiry, uint32_t site)
{
    KP_SCRATCH_MAP(counts);
    uint32_t most = 0, example = 0, stack = 0;
    KP_EACH (suspect, inquiry->suspects)
        if (suspect->site == site && suspect->wording) {
            uint64_t key = kp_stack_key(kp_call_at(inquiry, suspect->call));
            uint32_t count = kp_map_get(&counts, key) + 1;
            kp_map_put(&counts, key, count);
            if (count > most)
                most = count, example = suspect->call;
        }
    if (most)
        return kp_stack_of_call(inquiry, example);
    const struct kp_step *step = &inquiry->window->steps.items[0];
    for (uint32_t index = step->first; index < step->end; index++)
        if (kp_site_of(inquiry, index) == site && kp_submits(kp_call_at(inquiry, index)))
            stack = kp_common_stack(inquiry->gaps->stacks, kp_stack_of_call(inquiry, index),
                                    most++ ? stack : kp_stack_of_call(inquiry, index));
    return stack;
}

static const char *label_of_line(const struct kp_inquiry *inquiry, uint32_t site)
{
    const char *labels[2] = {0}; /* of a call that goes with the suspects, and of one of them */
    KP_EACH (suspect, inquiry->suspects) {
        const char *own = kp_label_of(inquiry->timeline, kp_call_at(inquiry, suspect->call));
        if (suspect->site == site && own)
            labels[suspect->wording != NULL] = own;
    }
    return labels[1] ? labels[1] : labels[0];
}

/* A std::function always runs its target through _M_invoke, unless that has left by a tail call. */
static bool hides_callee(const struct kp_stacks *stacks, uint32_t stack, uint32_t line)
{
    KP_SCRATCH(scratch);
    kp_frame_list via = kp_frames_beneath(stacks, line ? stack : 0, line, &scratch);
    for (size_t i = 0; i + 1 < via.count; i++)
        if (kp_has_prefix(kp_frame_name(via.items[i]), "function<") &&
            !strstr(kp_frame_name(via.items[i + 1]), "_M_invoke"))
            return via.items[i]->position.file &&
                   strstr(via.items[i]->position.file, "std_function.h");
    return false;
}

struct kp_finding *kp_add_finding(struct kp_inquiry *inquiry, uint32_t site, size_t count,
                                  double speedup, const struct kp_wording *wording)
{
    if (speedup < mentionable && !(inquiry->rule->traits & KP_ALWAYS_TOLD))
        return NULL;
    size_t steps = kp_steps_counted(inquiry->window);
    uint32_t stack = stack_of_line(inquiry, site);
    uint32_t line =
        kp_frame_at_site(inquiry->gaps->stacks, stack, &inquiry->sites->all.items[site]);
    const char *summary = kp_summarize(inquiry, site, count, steps, wording);
    const char *label = inquiry->timeline->has_labels ? label_of_line(inquiry, site) : NULL;
    if (label)
        summary =
            kp_format(inquiry->pool, "%.*s, in \"%s\".", (int)strlen(summary) - 1, summary, label);
    if (hides_callee(inquiry->gaps->stacks, stack, line))
        summary = kp_format(inquiry->pool,
                            "%s That line is a caller's: the function that it calls ends in a "
                            "jump, and so has no frame. Build with -fno-optimize-sibling-calls.",
                            summary);
    struct kp_finding *finding = KP_PUSH_IN(inquiry->pool, *inquiry->findings,
                                            (struct kp_finding){
                                                .rule = inquiry->rule,
                                                .site = site,
                                                .stack = line ? stack : 0,
                                                .line = line,
                                                .state = KP_STATE_COUNT,
                                                .count = (double)count / (double)steps,
                                                .speedup = speedup,
                                                .together = NAN,
                                                .summary = summary,
                                                .label = label,
                                            });
    kp_advise(inquiry, finding, stack, wording);
    return finding;
}

struct line {
    uint32_t site;
    size_t count;
    int64_t weight;
    const struct kp_wording *wording;
};

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    return a->weight != b->weight ? KP_ORDER(b->weight, a->weight) : KP_ORDER(a->site, b->site);
}

static double predict_for(struct kp_inquiry *inquiry, kp_fix *fix, uint32_t site)
{
    size_t count = 0;
    kp_reset_plan(inquiry);
    if (inquiry->rule->traits & KP_ENDS_FETCHES)
        kp_remove_fetching(inquiry, site);
    KP_EACH (suspect, inquiry->suspects)
        if (site == KP_NONE || suspect->site == site) {
            fix(inquiry, suspect->call);
            count += suspect->wording != NULL;
        }
    return kp_predict(inquiry, count);
}

void kp_judge_lines(struct kp_inquiry *inquiry, kp_fix *fix)
{
    KP_SCRATCH(scratch);
    size_t sites = inquiry->sites->all.count;
    struct line *lines = KP_NEW(&scratch, struct line, sites);
    KP_EACH (suspect, inquiry->suspects) {
        struct line *line = &lines[suspect->site];
        const struct kp_call *call = kp_call_at(inquiry, suspect->call);
        line->site = suspect->site;
        line->weight +=
            1 + call->end - call->start + inquiry->graph->untraced.calls[suspect->call].gap;
        if (!suspect->wording)
            continue;
        bool differs = line->count++ && line->wording != suspect->wording;
        line->wording =
            differs && suspect->wording->mixed ? suspect->wording->mixed : suspect->wording;
    }
    kp_sort(lines, sites, sizeof *lines, compare_lines);

    /* With no loop to go by, only what a line does again and again is a habit. */
    size_t fewest = inquiry->window->loop_steps ? 1 : KP_FEWEST_STEPS;
    size_t first_finding = inquiry->findings->count;
    for (size_t i = 0, judged = 0; i < sites && judged < MOST_LINES; i++)
        if (lines[i].count >= fewest) {
            kp_add_finding(inquiry, lines[i].site, lines[i].count,
                           predict_for(inquiry, fix, lines[i].site), lines[i].wording);
            judged++;
        }
    /* Two waits can each hide the gain from removing the other. */
    if (inquiry->findings->count - first_finding >= 2) {
        double together = predict_for(inquiry, fix, KP_NONE);
        for (size_t i = first_finding; i < inquiry->findings->count; i++)
            inquiry->findings->items[i].together = together;
    }
}
