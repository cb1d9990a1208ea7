#include "analyzer/cmd/command.h"
#include "analyzer/cmd/native/family.h"
#include "analyzer/cmd/native/runs.h"
#include "analyzer/cmd/programs/child.h"
#include "analyzer/cmd/programs/process.h"

#include <sys/stat.h>

/* A loop is well known after so many steps over so long, or fewer over longer. */
enum {
    MANY_STEPS = 50,
    FEW_STEPS = 10,
    SMALLEST_TRACE = 1024, /* in bytes; a smaller one is only just begun */
};
static const double short_ns = 4e9, long_ns = 30e9;

/* Each look takes processor time from the program, so they grow rarer. */
static const double first_look_ns = 6e9, look_growth = 1.3;

static bool is_well_known(const struct kp_analysis *analysis, bool is_chosen)
{
    const struct kp_loop *loop = &analysis->loops.all.items[analysis->loop];
    double length = (double)(loop->time.end - loop->time.start);
    /* A loop of the start-up is over, and the program's own is yet to come. */
    bool goes_on = (double)(analysis->loops.time.end - loop->time.end) * 10 < length;
    if (is_chosen && !goes_on)
        return loop->steps >= FEW_STEPS;
    return goes_on && ((loop->steps >= MANY_STEPS && length >= short_ns) ||
                       (loop->steps >= FEW_STEPS && length >= long_ns));
}

static bool has_seen_enough(const struct kp_native_request *request)
{
    KP_SCRATCH(scratch);
    const char *path = kp_largest_trace(request->folder, &scratch);
    struct stat file;
    if (!path || stat(path, &file) != 0 || file.st_size < SMALLEST_TRACE)
        return false;
    KP_CLEANUP(kp_close_trace) struct kp_trace trace;
    return kp_open_trace(&trace, path,
                         &(struct kp_open_options){request->window, .abridge = true,
                                                   .may_lack_loop = true}) == KP_EXIT_DONE &&
           trace.analysis.loop != KP_NONE && is_well_known(&trace.analysis, request->window.loop);
}

int kp_scout(struct kp_native_request *request, struct kp_trace *trace, struct kp_pool *pool)
{
    struct kp_family family;
    double start = kp_now_ns(), look = first_look_ns;
    int error =
        kp_start_family(&family, request->program, request->folder, KP_PARTS("KPROBE_MODE=auto"));
    if (error) {
        kp_explain_no_start(request->program[0], error);
        return KP_EXIT_BAD_INPUT;
    }
    while (kp_family_goes_on(&family, -1))
        if (kp_now_ns() - start >= look) {
            if (has_seen_enough(request))
                break;
            look = (kp_now_ns() - start) * look_growth;
        }
    bool failed = !family.head && family.wait_status;
    kp_end_family(&family);
    request->first_run_ns = kp_now_ns() - start;
    if (kp_interrupted)
        return kp_fail("interrupted");
    if (failed)
        return kp_fail("the program %s", kp_describe_end(pool, family.wait_status));
    const char *path = kp_largest_trace(request->folder, pool);
    if (!path)
        return kp_fail("no process used a GPU. %s", kp_empty_capture_causes);
    return kp_open_trace(trace, path,
                         &(struct kp_open_options){request->window, .store_symbols = true});
}
