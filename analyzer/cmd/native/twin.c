#include "analyzer/cmd/command.h"
#include "analyzer/cmd/native/family.h"
#include "analyzer/cmd/native/runs.h"
#include "analyzer/cmd/programs/child.h"
#include "analyzer/cmd/programs/process.h"
#include "analyzer/explain/native/order.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SLOWEST_START = 5,    /* times the first run, to come to the step */
    SLOWEST_CAPTURE = 50, /* times a step, between two messages */
};

struct watch {
    const struct kp_native_request *request;
    struct kp_native *native;
    struct kp_pool *pool;
    struct kp_family family;
    struct kp_twin_message last; /* its pid is 0 until there is one */
    bool closed, timed_out;
};

static int refuse(const struct kp_native *native, struct kp_refusal refusal, struct kp_pool *pool)
{
    const struct kp_analysis *analysis = native->analysis;
    const struct kp_site *site = refusal.site ? &analysis->sites.all.items[refusal.site]
                                 : analysis->loop != KP_NONE
                                     ? &analysis->loops.all.items[analysis->loop].site
                                     : NULL;
    return kp_fail("no twin was run: %s%s%s", site ? kp_site_label(pool, site) : "",
                   site ? ": " : "", refusal.reason);
}

static void add_warning(struct watch *watch, const struct kp_twin_message *message)
{
    KP_EACH (warning, watch->native->warnings)
        if (strcmp(warning->kind, message->kind) == 0)
            return;
    KP_PUSH_IN(watch->pool, watch->native->warnings,
               (struct kp_warning){kp_keep(watch->pool, message->kind),
                                   kp_keep(watch->pool, message->text)});
}

/* Returns whether there were any. */
static bool read_messages(struct watch *watch, int pipe)
{
    bool any = false;
    struct kp_twin_message message;
    ssize_t size;
    while ((size = read(pipe, &message, sizeof message)) == sizeof message) {
        any = true;
        if (message.news == KP_TWIN_WARNING)
            add_warning(watch, &message);
        else
            watch->last = message;
    }
    watch->closed = !size && watch->last.pid;
    return any;
}

static void follow(struct watch *watch, int pipe)
{
    const struct kp_native_request *request = watch->request;
    double patience =
        request->patience_ns +
        SLOWEST_CAPTURE * (double)watch->native->analysis->explanation.window.median_step;
    double deadline = kp_now_ns() + patience + SLOWEST_START * request->first_run_ns;
    for (bool goes_on = true; goes_on && watch->last.news < KP_TWIN_REFUSED && !watch->timed_out;) {
        goes_on = kp_family_goes_on(&watch->family, watch->closed ? -1 : pipe);
        bool was_closed = watch->closed;
        if (read_messages(watch, pipe))
            deadline = kp_now_ns() + patience;
        /* One more moment shows how it ended, if it was the first process. */
        goes_on &= !was_closed;
        watch->timed_out = kp_now_ns() > deadline;
    }
}

static int judge(const struct watch *watch, bool ended)
{
    struct kp_pool *pool = watch->pool;
    const struct kp_twin_message *last = &watch->last;
    const char *end = ended ? kp_describe_end(pool, watch->family.wait_status) : "died";
    const char *limit = kp_duration(pool, (int64_t)watch->request->patience_ns);
    if (kp_interrupted)
        return kp_fail("interrupted");
    if (last->news == KP_TWIN_DONE)
        return KP_EXIT_DONE;
    if (last->news == KP_TWIN_FAILED)
        return kp_fail("the twin failed: %s", last->text);
    if (last->news == KP_TWIN_REPLAYING)
        return watch->timed_out
                   ? kp_fail("the twin hung, and was ended after %s; --timeout gives it longer",
                             limit)
                   : kp_fail("the twin %s", end);
    const char *reason =
        last->news == KP_TWIN_REFUSED ? last->text
        : !watch->timed_out
            ? kp_format(pool,
                        "the second run %s before %s; it must take the same course as the first",
                        end, last->pid ? "its steps were captured" : "it came to the step")
        : last->news == KP_TWIN_DRAINING
            ? kp_format(pool,
                        "the GPU's work had not ended after %s, so a kernel may be waiting for the "
                        "host; --timeout gives it longer",
                        limit)
            : "the second run did not get through its steps in time; it must take the same course "
              "as the first";
    return refuse(
        watch->native,
        (struct kp_refusal){reason, kp_site_of_print(watch->native->analysis, last->print)}, pool);
}

static int keep_traces(const struct watch *watch, const char *folder)
{
    const char *keep = watch->request->keep, *twin = NULL;
    struct kp_pool *pool = watch->pool;
    kp_paths paths = kp_traces_in(folder, pool);
    KP_EACH (path, paths)
        twin = strstr(basename(*path), kp_format(pool, "-%d.", watch->last.pid)) ? *path : twin;
    twin = twin ? twin : kp_largest_trace(folder, pool);
    const char *program_copy = kp_format(pool, "%s/program.kpt", keep),
               *twin_copy = kp_format(pool, "%s/twin.kpt", keep);
    int error = kp_copy_trace(watch->native->analysis->timeline->path, program_copy, 0);
    error = error  ? error
            : twin ? kp_copy_trace(twin, twin_copy, watch->last.result.traced_from)
                   : ENOENT;
    if (error)
        return kp_fail("cannot keep the traces in %s: %s", keep, strerror(error));
    KP_CLEANUP(kp_close_trace) struct kp_trace trace;
    kp_open_trace(&trace, twin_copy, &(struct kp_open_options){.store_symbols = true});
    kp_note("to see where they differ: kprobe compare %s %s", kp_shell_word(pool, twin_copy),
            kp_shell_word(pool, program_copy));
    return KP_EXIT_DONE;
}

static int carry_out(struct watch *watch, const struct kp_twin_order *order, const char *folder,
                     const char *order_path, const char *pipe_path)
{
    FILE *file = fopen(order_path, "we");
    bool written = file && fwrite(order, sizeof *order, 1, file) == 1;
    int pipe = file && fclose(file) == 0 && written && mkfifo(pipe_path, 0600) == 0
                   ? open(pipe_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                   : -1;
    if (pipe < 0)
        return kp_fail("cannot write in %s: %s", folder, strerror(errno));
    int error = kp_start_family(&watch->family, watch->request->program, folder,
                                KP_PARTS(order->traced ? "KPROBE_MODE=full" : "KPROBE_MODE=host",
                                         "KPROBE_SAMPLING=0",
                                         kp_format(watch->pool, "KPROBE_TWIN=%s", folder)));
    if (!error)
        follow(watch, pipe);
    bool ended = !watch->family.head;
    kp_end_family(&watch->family);
    close(pipe);
    if (error)
        kp_explain_no_start(watch->request->program[0], error);
    int status = error ? KP_EXIT_BAD_INPUT : judge(watch, ended);
    return status == KP_EXIT_DONE && watch->last.result.traced_from ? keep_traces(watch, folder)
                                                                    : status;
}

int kp_run_twin(const struct kp_native_request *request, struct kp_native *native,
                struct kp_pool *pool)
{
    struct kp_twin_order order;
    struct kp_refusal refusal = kp_draw_up_order(&order, native->analysis);
    if (refusal.reason)
        return refuse(native, refusal, pool);
    order.traced = request->keep;
    const char *folder, *problem = kp_make_directory(&folder, NULL, "twin", pool);
    if (problem)
        return kp_fail("%s", problem);
    const char *order_path = kp_format(pool, "%s/" KP_TWIN_ORDER, folder),
               *pipe_path = kp_format(pool, "%s/" KP_TWIN_PIPE, folder);
    struct watch watch = {request, native, pool};
    int status = carry_out(&watch, &order, folder, order_path, pipe_path);
    native->twin = watch.last.result;
    unlink(order_path);
    unlink(pipe_path);
    kp_remove_traces(folder);
    return status;
}
