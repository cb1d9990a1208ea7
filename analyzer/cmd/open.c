#include "analyzer/cmd/open.h"

#include "analyzer/cmd/command.h"
#include "analyzer/frameworks/ownership.h"
#include "analyzer/load/import/import.h"
#include "analyzer/load/kpt.h"
#include "analyzer/load/symbols.h"
#include "analyzer/render/results/loops.h"
#include "analyzer/util/text.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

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

static int is_recording(const struct dirent *entry)
{
    /* `kprobe run -o out.kpt` makes a directory. */
    return kp_has_suffix(entry->d_name, ".kpt") && entry->d_type != DT_DIR;
}

static bool is_named_as_other_trace(const char *name)
{
    static const char *const suffixes[] = {".json", ".json.gz", ".sqlite"};
    for (size_t i = 0; i < KP_COUNT(suffixes); i++)
        if (kp_has_suffix(name, suffixes[i]))
            return true;
    return false;
}

static int is_other_trace(const struct dirent *entry)
{
    return is_named_as_other_trace(entry->d_name);
}

bool kp_is_named_as_trace(const char *path)
{
    return kp_has_suffix(path, ".kpt") || is_named_as_other_trace(path);
}

static void add_processes(kp_paths *paths, const char *path, struct kp_pool *pool)
{
    kp_process_ids processes = kp_foreign_processes(path, pool);
    if (processes.count <= 1)
        KP_PUSH(*paths, path);
    else
        KP_EACH (process, processes)
            KP_PUSH(*paths, kp_format(pool, "%s#%u", path, *process));
}

static int collect_traces(kp_paths *paths, const char *argument, struct kp_pool *pool)
{
    struct dirent **entries;
    int count = scandir(argument, &entries, is_recording, versionsort);
    /* Beside recordings, such files are likely to be kprobe's own reports and exports. */
    if (count == 0) {
        free(entries);
        count = scandir(argument, &entries, is_other_trace, versionsort);
    }
    if (count < 0 && errno == ENOENT && strchr(argument, '*'))
        return kp_fail(
            "no trace matches %s: a process that uses neither CUDA nor OpenCL leaves none. %s",
            argument, kp_empty_capture_causes);
    if (count < 0) {
        add_processes(paths, argument, pool);
        return KP_EXIT_DONE;
    }
    for (int i = 0; i < count; i++) {
        add_processes(paths, kp_format(pool, "%s/%s", argument, entries[i]->d_name), pool);
        free(entries[i]);
    }
    free(entries);
    return count ? KP_EXIT_DONE
                 : kp_fail("%s: the directory holds no .kpt file, nor a .json, .json.gz or .sqlite "
                           "trace",
                           argument);
}

static bool is_same_file(const char *path, const char *other)
{
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int kp_collect_operands(kp_paths *paths, char **operands, const char *output, struct kp_pool *pool)
{
    *paths = (kp_paths){0};
    int status = KP_EXIT_DONE;
    while (*operands && status == KP_EXIT_DONE)
        status = collect_traces(paths, *operands++, pool);
    kp_pool_adopt(pool, paths->items);
    KP_EACH (path, *paths)
        if (status == KP_EXIT_DONE && output && is_same_file(kp_file_of(*path, pool), output))
            status = kp_fail("%s is a trace; -o will not overwrite it", output);
    return status;
}

/* Appending to the trace of a process that outlived its parent would race with its own writes. */
static bool has_ended(const struct kp_timeline *timeline)
{
    const char *pid = kp_property(timeline, "pid");
    return timeline->complete ||
           (pid && kill((pid_t)strtol(pid, NULL, 10), 0) != 0 && errno == ESRCH);
}

static int load(struct kp_timeline *timeline, bool store_symbols)
{
    if (kp_is_foreign(timeline->path)) {
        const char *problem = kp_import(timeline);
        return problem ? kp_fail("%s: %s", timeline->path, problem) : KP_EXIT_DONE;
    }
    struct kp_kpt_tail tail;
    const char *problem = kp_load_kpt(timeline, &tail);
    struct stat file;
    if (problem)
        return kp_fail("%s: %s%s", timeline->path, problem,
                       stat(timeline->path, &file) == 0 && S_ISFIFO(file.st_mode)
                           ? "; another profiler's trace must be a file, not a pipe"
                           : "");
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

int kp_open_trace(struct kp_trace *trace, const char *path, const struct kp_open_options *options)
{
    *trace = (struct kp_trace){0};
    kp_timeline_init(&trace->timeline, path);
    if (options->abridge && !options->window.whole)
        trace->timeline.record_limit = KP_USUAL_RECORD_LIMIT;
    trace->timeline.wanted_range = options->window.range;
    if (load(&trace->timeline, options->store_symbols) != KP_EXIT_DONE)
        return KP_EXIT_BAD_INPUT;
    const struct kp_window_choice *choice = &options->window;
    if (kp_analyze(&trace->analysis, &trace->timeline, choice))
        return KP_EXIT_DONE;
    if (!choice->loop || choice->like)
        return refuse_range(&trace->timeline, choice->range);
    trace->lacks_loop = true;
    return options->may_lack_loop ? KP_EXIT_BAD_INPUT : refuse_loop(&trace->analysis, choice);
}

void kp_close_trace(struct kp_trace *trace)
{
    kp_analysis_deinit(&trace->analysis);
    kp_timeline_deinit(&trace->timeline);
}
