#include "analyzer/explain/analysis.h"

#include "analyzer/explain/scalars.h"
#include "analyzer/util/text.h"

#include <stdio.h>
#include <string.h>

const char kp_empty_capture_causes[] =
    "Likely causes: Taichi fell back to the CPU (it needs arch=ti.cuda and the unversioned "
    "libcuda.so); the program uses a Vulkan or OpenGL back end; it found no GPU; or the work ran "
    "in another process.";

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

static void warn_of_gaps(struct kp_analysis *analysis)
{
    struct kp_timeline *timeline = analysis->timeline;
    const struct kp_totals *totals = &analysis->totals;
    struct kp_pool *pool = &analysis->pool;

    if (!kp_has_gpu_work(timeline) && timeline->complete)
        kp_add_warning(timeline, "no-gpu-work", "the process launched and copied nothing. %s",
                       kp_empty_capture_causes);
    if (timeline->dropped)
        kp_add_warning(timeline, "dropped",
                       "%s lost to full buffers; counts and totals are too low",
                       kp_quantity(pool, timeline->dropped, "record"));
    if (timeline->untimed_operations)
        kp_add_warning(timeline, "untimed-operations",
                       "%s left out: still running at exit, or given an impossible time",
                       kp_quantity(pool, timeline->untimed_operations, "device operation"));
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

bool kp_analyze(struct kp_analysis *analysis, struct kp_timeline *timeline,
                const struct kp_window_choice *choice)
{
    *analysis = (struct kp_analysis){.timeline = timeline};
    struct kp_pool *pool = &analysis->pool;
    analysis->command = join_command(timeline, false, pool);
    analysis->brief_command = join_command(timeline, true, pool);
    kp_find_sites(&analysis->sites, timeline, pool);
    analysis->roles = kp_find_scalars(timeline, &analysis->sites, pool);
    kp_add_up(&analysis->totals, timeline, &analysis->sites, analysis->roles, pool);
    kp_tabulate_kernels(&analysis->kernels, &analysis->graphs, timeline, &analysis->sites, pool);
    warn_of_gaps(analysis);
    return kp_explain(&analysis->explanation, timeline, &analysis->sites, analysis->roles, choice,
                      pool);
}

void kp_analysis_deinit(struct kp_analysis *analysis)
{
    kp_pool_deinit(&analysis->pool);
}
