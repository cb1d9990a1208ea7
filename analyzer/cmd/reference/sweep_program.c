#include "analyzer/cmd/reference/sweeps.h"

#include "analyzer/cmd/command.h"
#include "analyzer/cmd/programs/process.h"
#include "analyzer/cmd/reference/traces.h"
#include "analyzer/util/text.h"
#include "trace/secrets.h"

#include <math.h>
#include <string.h>

enum {
    AS_IT_IS,
    WITHOUT_COPIES, /* these two only with a CPU command to set them against */
    ON_CPU
};

static const double most_seconds = 1e9; /* their nanoseconds fit in 64 bits */

static const char *fill_in(struct kp_pool *pool, const char *pattern, const char *value)
{
    const char *text = "";
    for (const char *mark; (mark = strstr(pattern, "{}")); pattern = mark + 2)
        text = kp_format(pool, "%s%.*s%s", text, (int)(mark - pattern), pattern, value);
    return kp_format(pool, "%s%s", text, pattern);
}

static const char *read_trace(struct kp_side *side, const char *directory,
                              const struct kp_window_choice *window)
{
    KP_SCRATCH(scratch);
    const char *path = kp_largest_trace(directory, &scratch);
    if (!path)
        return "it left no trace, so it did not use the GPU";
    KP_CLEANUP(kp_close_trace) struct kp_trace trace;
    if (kp_open_trace(&trace, path, &(struct kp_open_options){*window, .abridge = true}) !=
        KP_EXIT_DONE)
        return "its trace cannot be read";
    if (!trace.analysis.explanation.window.steps.count)
        return "it launched and copied nothing";
    if (!trace.analysis.explanation.window.loop_steps && !window->whole && !window->range)
        return "no step repeats five times; loop the work, or use --whole or --range";
    kp_add_run(side, &trace.analysis, 0);
    return NULL;
}

static void run_program(struct kp_sweep *sweep, char **pattern, const char *value,
                        const char *directory, const struct kp_window_choice *window,
                        struct kp_point *points)
{
    KP_SCRATCH(scratch);
    KP_ARRAY(const char *) argv = {0};
    for (; *pattern; pattern++)
        KP_PUSH(argv, fill_in(&scratch, *pattern, value));
    KP_PUSH(argv, NULL);
    struct kp_process process;
    kp_start_process(&process, kp_pool_adopt(&scratch, argv.items),
                     (struct kp_process_options){directory});

    KP_CLEANUP(kp_side_deinit) struct kp_side side = {0};
    const char *problem = kp_end_process(&process, &sweep->pool);
    if (!problem)
        problem = read_trace(&side, directory, window);
    kp_remove_traces(directory);
    points[AS_IT_IS] = points[WITHOUT_COPIES] =
        kp_absent_point(problem ? KP_FAILED : KP_RAN, problem);
    if (problem)
        return;
    points[AS_IT_IS].step_ns = llround(side.step_ns);
    points[AS_IT_IS].overhead = kp_overhead_of(&side);
    if (!side.lacks_device_times)
        points[WITHOUT_COPIES].step_ns = llround(side.step_ns - side.accounts[KP_ACCOUNT_COPY]);
    if (!sweep->device && side.device)
        sweep->device = kp_format(&sweep->pool, "%s", side.device);
}

static struct kp_point run_on_cpu(struct kp_pool *pool, const char *command)
{
    struct kp_process process;
    kp_start_process(&process, (const char *[]){"sh", "-c", command, NULL},
                     (struct kp_process_options){0});
    const char *problem = kp_end_process(&process, pool);
    char *end;
    double seconds = strtod(process.last_words, &end);
    if (!problem && (end[strspn(end, " ")] || !(seconds > 0 && seconds < most_seconds)))
        problem = kp_format(pool, "its last line must be its seconds per step, and not '%s'",
                            process.last_words);
    struct kp_point point = kp_absent_point(problem ? KP_FAILED : KP_RAN, problem);
    if (!problem)
        point.step_ns = KP_MAX(llround(seconds * 1e9), 1);
    return point;
}

bool kp_sweep_program(struct kp_sweep *sweep, char **argv, const char *cpu,
                      const struct kp_window_choice *window)
{
    struct kp_pool *pool = &sweep->pool;
    sweep->subject = "";
    bool varies = false;
    for (char **word = argv; *word; word++) {
        const char *shown =
            kp_pool_adopt(pool, kp_checked(kp_mask_secrets(word == argv ? "" : word[-1], *word)));
        varies |= strstr(*word, "{}") != NULL;
        sweep->subject = kp_format(pool, "%s%s%s", sweep->subject, word == argv ? "" : " ",
                                   strcmp(shown, "{}") ? kp_shell_word(pool, shown) : shown);
    }
    if (!varies) {
        kp_note("the command needs a {} where each value goes");
        return false;
    }
    const char *root = kp_make_trace_directory(NULL, "sweep", pool);
    if (!root)
        return false;
    KP_PUSH(sweep->series, (struct kp_series){"the program", .transfers = true});
    if (cpu) {
        KP_PUSH(sweep->series, (struct kp_series){"its step less copies"});
        KP_PUSH(sweep->series, (struct kp_series){"the baseline", .on_cpu = true});
    }
    KP_EACH (value, sweep->values) {
        kp_announce_value(sweep, value);
        struct kp_point points[ON_CPU + 1];
        run_program(sweep, argv, value->text, kp_format(pool, "%s/traces", root), window, points);
        if (cpu && !kp_interrupted)
            points[ON_CPU] = run_on_cpu(pool, fill_in(pool, cpu, value->text));
        if (kp_interrupted)
            break;
        KP_EACH (series, sweep->series)
            KP_PUSH(series->points, points[series - sweep->series.items]);
    }
    kp_remove_traces(root);
    return true;
}
