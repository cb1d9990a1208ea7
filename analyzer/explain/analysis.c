#include "analyzer/explain/analysis.h"

#include "analyzer/explain/host/scalars.h"
#include "analyzer/explain/loops/choice.h"
#include "analyzer/load/survey.h"
#include "analyzer/util/text.h"

#include <stdio.h>
#include <string.h>

static const char *join_command(const struct kp_timeline *timeline, bool brief,
                                struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    char *command;
    size_t size;
    FILE *out = kp_checked(open_memstream(&command, &size));
    KP_EACH (property, timeline->properties)
        if (strcmp(property->key, "argument") == 0)
            fprintf(out, "%s%s", ftell(out) ? " " : "",
                    kp_shell_word(&scratch,
                                  brief && *property->value == '/' && *basename(property->value)
                                      ? basename(property->value)
                                      : property->value));
    fclose(out);
    kp_pool_adopt(pool, command);
    return size ? command : NULL;
}

static int64_t number_property(const struct kp_timeline *timeline, const char *key)
{
    const char *text = kp_property(timeline, key);
    char *end;
    int64_t number = text ? strtoll(text, &end, 10) : -1;
    return number >= 0 && end != text && !*end ? number : KP_UNKNOWN;
}

static const char *cause_of_no_work(const struct kp_timeline *timeline)
{
    KP_EACH (change, timeline->switches)
        if (change->level == KP_LEVEL_PAUSED)
            return "That is, while it was being recorded: the delay may have outlasted it, or "
                   "cudaProfilerStart may never have been called.";
    const char *advice = NULL;
    struct kp_ownership ownership;
    kp_ownership_init(&ownership, timeline);
    KP_EACH (module, timeline->modules) {
        const struct kp_framework *framework = kp_framework_of(&ownership, module->path);
        advice = advice || !framework ? advice : framework->no_work;
    }
    return timeline->tool ? ""
           : advice       ? advice
                          : "Its work may have run on the CPU, or in another process.";
}

static void warn_of_gaps(struct kp_analysis *analysis)
{
    struct kp_timeline *timeline = analysis->timeline;
    const struct kp_totals *totals = &analysis->totals;
    struct kp_pool *pool = &analysis->pool;

    if (!kp_has_gpu_work(timeline) && kp_property(timeline, "unread_category"))
        kp_add_warning(
            timeline, "unread-device",
            "the trace is of a device that kprobe cannot read: its events have the category %s",
            kp_property(timeline, "unread_category"));
    else if (kp_did_nothing(timeline))
        kp_add_warning(timeline, "no-gpu-work", "the process launched and copied nothing. %s",
                       cause_of_no_work(timeline));
    if (kp_property(timeline, "unhooked") && kp_has_gpu_work(timeline) &&
        kp_contains_any(kp_property(timeline, "driver") ? kp_property(timeline, "driver") : "",
                        KP_PARTS("^Vulkan", "^OpenGL")))
        kp_add_warning(timeline, "no-launch-hook", "%s", kp_property(timeline, "unhooked"));
    if (timeline->dropped)
        kp_add_warning(timeline, "dropped",
                       "%s lost to full buffers or a full disk; counts and totals are too low",
                       kp_quantity(pool, timeline->dropped, "record"));
    if (timeline->untimed_operations)
        kp_add_warning(timeline, "untimed-operations", "%s left out: %sgiven an impossible time",
                       kp_quantity(pool, timeline->untimed_operations, "device operation"),
                       timeline->tool ? "" : "still running at exit, or ");
    if (kp_has_device_times(timeline) && totals->launches_without_kernel)
        kp_add_warning(timeline, "untimed-launches", "no device time for %s",
                       kp_quantity(pool, totals->launches_without_kernel, "launch"));
    if (totals->kernels_without_call)
        kp_add_warning(timeline, "unmatched-kernels", "no call, and so no line, for %s",
                       kp_quantity(pool, totals->kernels_without_call, "kernel"));
    if (totals->escaped_calls)
        kp_add_warning(timeline, "escaped-calls",
                       "%s bypassed the shim and came through CUPTI; host mode would miss them",
                       kp_quantity(pool, totals->escaped_calls, "call"));
    if (timeline->skew)
        kp_add_warning(timeline, "clock-skew",
                       "the device's clock runs at least %s behind the host's; times from call to "
                       "start are that much too short",
                       kp_duration(pool, timeline->skew));
}

struct counter {
    struct kp_analysis *analysis;
    struct kp_adder *adder;
    struct kp_tabulator *tabulator;
    struct kp_interruptions interruptions;
    struct kp_paces paces;
    struct kp_waiters waiters;
    struct kp_gaps gaps;
    const struct kp_accessor **accessors;
    struct kp_cutter cutter; /* its `loop` is NULL if none is followed */
    struct kp_course course;
    struct kp_step_tally *tally; /* NULL unless steps are counted as the parts go by */
};

static const uint8_t *place_calls(struct counter *counter, const struct kp_part *part,
                                  struct kp_pool *pool)
{
    struct kp_analysis *analysis = counter->analysis;
    kp_place_calls(&counter->waiters, &analysis->sites, &analysis->stacks, part);
    return kp_find_scalars(analysis->timeline, &analysis->sites, counter->accessors, pool);
}

static void follow_loop(struct counter *counter, const struct kp_part *part)
{
    struct kp_analysis *analysis = counter->analysis;
    const struct kp_timeline *timeline = analysis->timeline;
    if (counter->tally)
        kp_begin_part(counter->tally, part, analysis->roles);
    for (uint32_t i = part->first; i < part->end; i++) {
        unsigned cut = counter->cutter.loop ? kp_cut(&counter->cutter, timeline, i) : 0;
        kp_follow_course(&counter->course, cut, &timeline->calls.items[i]);
        if (counter->tally)
            kp_tally_call(counter->tally, cut, i);
    }
}

static void count_part(void *context, const struct kp_part *part)
{
    KP_SCRATCH(scratch);
    struct counter *counter = context;
    struct kp_analysis *analysis = counter->analysis;
    const struct kp_timeline *timeline = analysis->timeline;
    analysis->roles = place_calls(counter, part, timeline->survey ? &scratch : &analysis->pool);
    kp_note_gaps(&counter->gaps, part);
    kp_add_part(counter->adder, part, analysis->roles);
    kp_tabulate_part(counter->tabulator, part);
    kp_note_interruptions(&counter->interruptions, timeline, &analysis->sites, part);
    kp_note_paces(&counter->paces, timeline, part);
    if (counter->tally || (counter->cutter.loop && timeline->survey))
        follow_loop(counter, part);
}

static void remove_probe_from_calls(struct kp_analysis *analysis)
{
    const struct kp_probe *probe = &analysis->explanation.probe;
    if (analysis->timeline->tool)
        return;
    KP_EACH (kernel, analysis->kernels) {
        bool rests = kernel->calls_between_windows * 2 > kernel->call.count;
        int64_t added = rests                    ? probe->resting.launch
                        : kernel->duration.count ? probe->timed.launch
                                                 : 0;
        if (kernel->call.count)
            kernel->untraced_call_ns = kp_less_typical(kernel->call.median, added);
    }
}

/* The time of the range of this name, if there is just one; else all time. */
static struct kp_stretch find_phase(const struct kp_timeline *timeline, const char *name,
                                    size_t *count)
{
    struct kp_stretch phase = {0, INT64_MAX};
    *count = 0;
    KP_EACH (range, timeline->ranges)
        if (name && strcmp(range->name, name) == 0 && (!*count || range->start >= phase.end)) {
            phase = (struct kp_stretch){range->start, range->end};
            ++*count;
        }
    return *count == 1 ? phase : (struct kp_stretch){0, INT64_MAX};
}

static void find_loops(struct kp_analysis *analysis, struct kp_stretch phase)
{
    const struct kp_timeline *timeline = analysis->timeline;
    const struct kp_flow *flow = timeline->survey ? &timeline->survey->flow : NULL;
    if (!flow) {
        struct kp_flow *own = KP_NEW(&analysis->pool, struct kp_flow, 1);
        kp_add_to_flow(own, timeline, kp_first_call_from(timeline, phase.start),
                       kp_first_call_from(timeline, phase.end));
        kp_hand_over_flow(own, &analysis->pool);
        flow = own;
    }
    kp_find_loops(&analysis->loops, flow, &analysis->stacks, &analysis->pool);
}

static uint32_t choose_loop(const struct kp_analysis *analysis,
                            const struct kp_window_choice *choice, struct kp_stretch phase)
{
    const struct kp_loops *loops = &analysis->loops;
    if (choice->loop && !choice->like)
        return kp_loop_at(loops, analysis->timeline, choice->loop);
    uint32_t usual = kp_usual_loop(loops, phase);
    return choice->like ? kp_loop_like(loops, choice->like, usual) : usual;
}

static struct kp_focus find_focus(const struct kp_analysis *analysis,
                                  const struct kp_window_choice *choice, struct kp_pool *pool)
{
    const struct kp_loops *loops = &analysis->loops;
    struct kp_focus focus = {choice->range, .sparing = choice->sparing};
    if (analysis->loop == KP_NONE)
        return focus;
    const struct kp_loop *chosen = &loops->all.items[analysis->loop];
    focus.time = chosen->time;
    focus.share = (double)chosen->calls / (double)chosen->steps / (double)loops->flow->calls;
    KP_EACH (loop, loops->all)
        if (loop != chosen && kp_matters(loops, loop, 0) && focus.others.count < KP_LISTED_DIVISOR)
            KP_PUSH_IN(pool, focus.others, loop->time);
    return focus;
}

bool kp_analyze(struct kp_analysis *analysis, struct kp_timeline *timeline,
                const struct kp_window_choice *choice)
{
    *analysis = (struct kp_analysis){
        .timeline = timeline,
        .loop = KP_NONE,
        .pid = number_property(timeline, "pid"),
        .rank = number_property(timeline, "rank"),
        .local_rank = number_property(timeline, "local_rank"),
        .world_size = number_property(timeline, "world_size"),
    };
    struct kp_pool *pool = &analysis->pool;
    analysis->command = join_command(timeline, false, pool);
    analysis->brief_command = join_command(timeline, true, pool);

    kp_stacks_init(&analysis->stacks, timeline);
    kp_add_site(&analysis->sites, (struct kp_site){0});
    KP_SCRATCH(scratch);
    size_t ranges;
    struct kp_stretch phase = find_phase(timeline, choice->range, &ranges);
    if (!timeline->tool)
        find_loops(analysis, phase);
    if (!timeline->tool && !choice->whole && ranges <= 1)
        analysis->loop = choose_loop(analysis, choice, phase);
    if (choice->loop && !choice->like && analysis->loop == KP_NONE &&
        (timeline->tool || analysis->loops.flow->calls))
        return false;
    struct kp_inputs inputs = kp_find_inputs(&analysis->stacks, &scratch);
    struct counter counter = {analysis, kp_start_adding(timeline, &analysis->sites),
                              .tabulator = kp_start_tabulating(timeline, &analysis->sites)};
    counter.accessors = kp_find_accessors(timeline, &scratch);
    counter.gaps = (struct kp_gaps){&analysis->stacks, &analysis->sites, &counter.waiters};
    if (analysis->loop != KP_NONE)
        counter.cutter =
            kp_new_cutter(&analysis->loops, analysis->loop, phase, inputs.serving, &scratch);
    if (choice->counted && (counter.cutter.loop || (timeline->survey && !choice->range)))
        counter.tally = kp_new_step_tally(timeline, &analysis->sites,
                                          counter.cutter.loop ? &counter.cutter : NULL);
    struct kp_focus focus = find_focus(analysis, choice, &scratch);
    kp_visit_parts(timeline, &focus, count_part, &counter);
    unsigned last_cut = counter.cutter.loop ? kp_finish_cutting(&counter.cutter) : 0;
    kp_follow_course(&counter.course, last_cut, NULL);
    counter.course.steps = counter.cutter.steps;
    if (timeline->survey)
        analysis->roles = place_calls(&counter, NULL, pool);
    struct kp_untimed untimed =
        kp_finish_tabulating(counter.tabulator, &analysis->kernels, &analysis->graphs, pool);
    kp_finish_adding(counter.adder, &analysis->totals, &untimed, pool);
    warn_of_gaps(analysis);

    const struct kp_census census = {&analysis->sites,
                                     analysis->roles,
                                     &analysis->totals,
                                     &counter.interruptions,
                                     &counter.paces,
                                     &counter.gaps,
                                     {analysis->roles, timeline->tool ? NULL : &analysis->loops,
                                      analysis->loop, &inputs, &counter.course}};
    bool found = kp_explain(&analysis->explanation, timeline, &census, choice, pool);
    if (counter.tally)
        kp_finish_step_tally(counter.tally, last_cut, analysis->counts);
    else if (choice->counted)
        kp_count_in_window(analysis->counts, &analysis->explanation.window, timeline,
                           &analysis->sites, analysis->roles);
    free(counter.course.runs.items);
    kp_interruptions_deinit(&counter.interruptions);
    kp_gaps_deinit(&counter.gaps);
    kp_waiters_deinit(&counter.waiters);
    free(counter.paces.all.items);
    remove_probe_from_calls(analysis);
    return found;
}

void kp_analysis_deinit(struct kp_analysis *analysis)
{
    kp_sites_deinit(&analysis->sites);
    kp_stacks_deinit(&analysis->stacks);
    kp_pool_deinit(&analysis->pool);
}
