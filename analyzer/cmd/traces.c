#include "analyzer/cmd/traces.h"

#include "analyzer/cmd/command.h"
#include "analyzer/load/kpt.h"
#include "analyzer/load/symbols.h"
#include "analyzer/util/text.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <string.h>

static int is_trace(const struct dirent *entry)
{
    return kp_has_suffix(entry->d_name, ".kpt");
}

int kp_collect_traces(kp_paths *paths, const char *argument, struct kp_pool *pool)
{
    struct dirent **entries;
    int count = scandir(argument, &entries, is_trace, versionsort);
    if (count < 0 && errno == ENOENT && strchr(argument, '*'))
        return kp_fail("no trace matches %s: a process that never uses CUDA leaves none. %s",
                       argument, kp_empty_capture_causes);
    if (count < 0) {
        KP_PUSH(*paths, argument);
        return KP_EXIT_DONE;
    }
    for (int i = 0; i < count; i++) {
        KP_PUSH(*paths, kp_format(pool, "%s/%s", argument, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return count ? KP_EXIT_DONE : kp_fail("%s: the directory holds no .kpt file", argument);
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
    struct kp_kpt_tail tail;
    const char *problem = kp_load_kpt(timeline, &tail);
    if (problem)
        return kp_fail("%s: %s", timeline->path, problem);
    size_t first_new_position = timeline->positions.count;
    kp_resolve_symbols(timeline);
    int error = store_symbols && has_ended(timeline)
                    ? kp_store_symbols(timeline, &tail, first_new_position)
                    : 0;
    if (error)
        kp_add_warning(timeline, "symbols-not-stored", "cannot add source lines to the trace: %s",
                       strerror(error));
    return KP_EXIT_DONE;
}

int kp_report_traces(const kp_paths *paths, const struct kp_report_options *options, FILE *out)
{
    void *state = options->format->begin(out);
    int status = KP_EXIT_DONE;
    KP_EACH (path, *paths) {
        KP_CLEANUP(kp_timeline_deinit) struct kp_timeline timeline;
        kp_timeline_init(&timeline, *path);
        if (load(&timeline, options->store_symbols) != KP_EXIT_DONE) {
            status = KP_EXIT_BAD_INPUT;
            if (options->skip_unreadable)
                continue;
            break;
        }
        KP_CLEANUP(kp_analysis_deinit) struct kp_analysis analysis;
        kp_analyze(&analysis, &timeline);
        options->format->add(state, &analysis);
    }
    options->format->end(state);
    return status;
}
