#include "analyzer/cmd/open.h"

#include "analyzer/cmd/command.h"
#include "analyzer/cmd/output/progress.h"
#include "analyzer/frameworks/ownership.h"
#include "analyzer/load/symbols.h"
#include "analyzer/render/results/loops.h"
#include "analyzer/util/text.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LISTED_RANGES = 10,
    LISTED_LOOPS = 10,
};

bool kp_take_window_option(struct kp_window_choice *window, int key, const char *value)
{
    if (key == 'H')
        window->whole = true;
    if (key == 'R')
        window->range = value;
    if (key == 'Y' && !(*value && kp_declare_own(value)))
        exit(kp_fail("--own takes a part of a path, up to %d times", KP_MOST_OWN_PATHS));
    if (key == 'K') {
        static char in_cell[64];
        char cell[10], line[10];
        if (sscanf(value, "cell %9[0-9], line %9[0-9]", cell, line) == 2) {
            snprintf(in_cell, sizeof in_cell, "cell %s:%s", cell, line);
            value = in_cell;
        }
        const char *colon = strrchr(value, ':');
        size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
        if (colon == value || !digits || colon[1 + digits])
            exit(kp_fail("--loop takes FILE:LINE, such as train.py:30, not '%s'", value));
        window->loop = value;
    }
    if (window->loop && window->whole)
        exit(kp_fail("--loop and --whole do not go together"));
    return key == 'H' || key == 'R' || key == 'K' || key == 'Y';
}

static bool is_same_file(const char *path, const char *other)
{
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static int check_operands(char **operands)
{
    static bool stdin_is_taken;
    for (; *operands; operands++) {
        if (strchr(*operands, '*') && access(*operands, F_OK) != 0 && errno == ENOENT)
            return kp_fail(
                "no trace matches %s: a process that uses neither CUDA nor OpenCL leaves none. %s",
                *operands, kp_empty_capture_causes);
        if (strcmp(*operands, "-") != 0)
            continue;
        if (stdin_is_taken)
            return kp_fail("- is standard input, which can be read only once");
        stdin_is_taken = true;
    }
    return KP_EXIT_DONE;
}

int kp_collect_operands(struct kp_trace_inputs *inputs, char **operands, const char *output)
{
    if (check_operands(operands) != KP_EXIT_DONE)
        return KP_EXIT_BAD_INPUT;
    kp_begin_progress(inputs);
    while (*operands)
        kp_add_trace_inputs(inputs, *operands++);
    kp_end_progress();
    KP_EACH (input, inputs->all) {
        /* That is a slip of the hand, and not damage. */
        if (input->problem && !input->was_found && access(input->origin, F_OK) != 0)
            return kp_fail("%s: %s", input->name, input->problem);
        if (output && is_same_file(input->origin, output))
            return kp_fail("%s is a trace; -o will not overwrite it", output);
    }
    KP_EACH (input, inputs->passed_over)
        kp_note("passed over %s: %s", input->name, input->problem);
    return KP_EXIT_DONE;
}

/* Appending to the trace of a process that outlived its parent would race with its own writes. */
static bool has_ended(const struct kp_timeline *timeline)
{
    const char *pid = kp_property(timeline, "pid");
    return timeline->complete ||
           (pid && kill((pid_t)strtol(pid, NULL, 10), 0) != 0 && errno == ESRCH);
}

static int load(struct kp_timeline *timeline, const struct kp_trace_input *input,
                bool store_symbols)
{
    struct kp_kpt_tail tail;
    const char *problem = kp_load_input(timeline, input, &tail);
    if (problem)
        return kp_fail("%s: %s", timeline->path, problem);
    if (input->kind != KP_FILE_KPT)
        return KP_EXIT_DONE;
    size_t first_new_position = timeline->positions.count;
    kp_resolve_symbols(timeline, kp_find_own_modules(timeline, &timeline->pool));
    int error = store_symbols && has_ended(timeline)
                    ? kp_store_symbols(timeline, &tail, first_new_position)
                    : 0;
    if (error)
        kp_add_warning(timeline, "symbols-not-stored", "cannot add source lines to the trace: %s",
                       strerror(error));
    return KP_EXIT_DONE;
}

static int refuse_range(const struct kp_timeline *timeline, const char *wanted)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(seen);
    const char *names = "";
    KP_EACH (range, timeline->ranges) {
        size_t known = seen.count;
        if (kp_map_number(&seen, (uintptr_t)range->name) > known && known < LISTED_RANGES)
            names = kp_format(&scratch, "%s%s'%s'", names, known ? ", " : "", range->name);
    }
    return kp_fail("%s: no %srange named '%s' holds a GPU call; the trace has %s%s", timeline->path,
                   timeline->tool ? "" : "NVTX ", wanted, seen.count ? names : "no ranges",
                   seen.count > LISTED_RANGES ? " and more" : "");
}

static int compare_loops(const void *left, const void *right)
{
    const struct kp_loop *a = left, *b = right;
    return KP_ORDER(b->calls, a->calls);
}

static int refuse_loop(const struct kp_analysis *analysis, const struct kp_window_choice *choice)
{
    KP_SCRATCH(scratch);
    const struct kp_timeline *timeline = analysis->timeline;
    if (timeline->tool)
        return kp_fail("%s: --loop needs a trace that kprobe recorded; --range takes this one's "
                       "ranges as steps",
                       timeline->path);
    KP_ARRAY(struct kp_loop) loops = {0};
    KP_EACH (loop, analysis->loops.all)
        if (loop->shown && loop->site.position.file)
            KP_PUSH_IN(&scratch, loops, *loop);
    KP_SORT(loops, compare_loops);
    const char *list = "";
    for (size_t i = 0; i < KP_MIN(loops.count, LISTED_LOOPS); i++)
        list = kp_format(&scratch, "%s%s%s (%s)", list, i ? ", " : "loops at ",
                         kp_site_label(&scratch, &loops.items[i].site),
                         kp_quantity(&scratch, loops.items[i].steps, "step"));
    return kp_fail("%s: no loop with GPU calls holds %s%s; the trace has %s%s", timeline->path,
                   choice->loop, choice->range ? " in a range that comes once" : "",
                   loops.count ? list : "no loop with a known line",
                   loops.count > LISTED_LOOPS ? " and more" : "");
}

int kp_open_input(struct kp_trace *trace, const struct kp_trace_input *input,
                  const struct kp_open_options *options)
{
    *trace = (struct kp_trace){0};
    kp_timeline_init(&trace->timeline, input->name);
    if (options->abridge && !options->window.whole)
        trace->timeline.record_limit = KP_USUAL_RECORD_LIMIT;
    trace->timeline.wanted_range = options->window.range;
    trace->is_unreadable = load(&trace->timeline, input, options->store_symbols) != KP_EXIT_DONE;
    if (trace->is_unreadable)
        return KP_EXIT_BAD_INPUT;
    const struct kp_window_choice *choice = &options->window;
    if (kp_analyze(&trace->analysis, &trace->timeline, choice))
        return KP_EXIT_DONE;
    if (!choice->loop || choice->like)
        return refuse_range(&trace->timeline, choice->range);
    trace->lacks_loop = true;
    return options->may_lack_loop ? KP_EXIT_BAD_INPUT : refuse_loop(&trace->analysis, choice);
}

int kp_open_trace(struct kp_trace *trace, const char *path, const struct kp_open_options *options)
{
    struct kp_trace_input input = kp_recording_at(path);
    return kp_open_input(trace, &input, options);
}

void kp_close_trace(struct kp_trace *trace)
{
    kp_analysis_deinit(&trace->analysis);
    kp_timeline_deinit(&trace->timeline);
}
