#include "analyzer/cmd/traces.h"

#include "analyzer/cmd/command.h"

static int report_trace(const char *path, const struct kp_report_options *options, void *state)
{
    KP_CLEANUP(kp_close_trace) struct kp_trace trace;
    int status = kp_open_trace(&trace, path, &options->open);
    if (status == KP_EXIT_DONE)
        options->format->add(state, &trace.analysis);
    return status;
}

int kp_report_traces(const kp_paths *paths, const struct kp_report_options *options, FILE *out)
{
    void *state = options->format->begin(out);
    int status = KP_EXIT_DONE;
    KP_EACH (path, *paths)
        if ((status == KP_EXIT_DONE || options->skip_unreadable) &&
            report_trace(*path, options, state) != KP_EXIT_DONE)
            status = KP_EXIT_BAD_INPUT;
    options->format->end(state);
    return status;
}
