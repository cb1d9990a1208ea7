#include "analyzer/explain/analysis.h"

#include "analyzer/explain/host/scalars.h"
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
    return timeline->tool ? "" : kp_empty_capture_causes;
}

static void warn_of_gaps(struct kp_analysis *analysis)
{
    struct kp_timeline *timeline = analysis->timeline;
    const struct kp_totals *totals = &analysis->totals;
    struct kp_pool *pool = &analysis->pool;

    if (!kp_has_gpu_work(timeline) && timeline->complete)
        kp_add_warning(timeline, "no-gpu-work", "the process launched and copied nothing. %s",
                       cause_of_no_work(timeline));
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
};

static const uint8_t *place_calls(struct counter *counter, const struct kp_part *part,
                                  struct kp_pool *pool)
{
    struct kp_analysis *analysis = counter->analysis;
    kp_place_calls(&counter->waiters, &analysis->sites, &analysis->stacks, part);
    return kp_find_scalars(analysis->timeline, &analysis->sites, pool);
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

bool kp_analyze(struct kp_analysis *analysis, struct kp_timeline *timeline,
                const struct kp_window_choice *choice)
{
    *analysis = (struct kp_analysis){
        .timeline = timeline,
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
    struct counter counter = {analysis, kp_start_adding(timeline, &analysis->sites),
                              .tabulator = kp_start_tabulating(timeline, &analysis->sites)};
    counter.gaps = (struct kp_gaps){&analysis->stacks, &analysis->sites, &counter.waiters};
    kp_visit_parts(timeline, choice->range, choice->sparing, count_part, &counter);
    if (timeline->survey)
        analysis->roles = place_calls(&counter, NULL, pool);
    struct kp_untimed untimed =
        kp_finish_tabulating(counter.tabulator, &analysis->kernels, &analysis->graphs, pool);
    kp_finish_adding(counter.adder, &analysis->totals, &untimed, pool);
    warn_of_gaps(analysis);

    const struct kp_census census = {&analysis->sites,       analysis->roles, &analysis->totals,
                                     &counter.interruptions, &counter.paces,  &counter.gaps};
    bool found = kp_explain(&analysis->explanation, timeline, &census, choice, pool);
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
