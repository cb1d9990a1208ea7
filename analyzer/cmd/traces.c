#include "analyzer/cmd/traces.h"

#include "analyzer/cmd/command.h"
#include "analyzer/explain/tree/code.h"

#include <pthread.h>
#include <sched.h>

/* Each reader holds one trace in memory. */
enum {
    MOST_READERS = 8
};

/* Traces are opened side by side, and then take their turn at the format in the order given. */
struct reading {
    const struct kp_trace_inputs *inputs;
    const struct kp_report_options *options;
    void *state;
    struct kp_job job;

    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    size_t claimed, turn, added;
    int status;
    bool lacks_named;
    bool has_source; /* some trace has the one source file that is asked for */
};

static bool goes_on(const struct reading *reading)
{
    return reading->status == KP_EXIT_DONE || reading->options->skip_unfit;
}

static bool has_source(const struct kp_timeline *timeline, const struct kp_views *views)
{
    KP_SCRATCH_MAP(seen);
    if (!views || !views->file)
        return true;
    KP_EACH (position, timeline->positions) {
        size_t known = seen.count;
        if (position->file && kp_map_number(&seen, (uintptr_t)position->file) > known &&
            kp_names_file(timeline, views->file, position->file))
            return true;
    }
    return false;
}

/* Begins and ends with the lock held. */
static void read_next(struct reading *reading)
{
    size_t index = reading->claimed++;
    pthread_mutex_unlock(&reading->lock);
    struct kp_open_options options = reading->options->open;
    options.window.sparing = true;
    KP_CLEANUP(kp_close_trace) struct kp_trace trace;
    const struct kp_trace_input *input = &reading->inputs->all.items[index];
    int status = kp_open_input(&trace, input, &options);

    pthread_mutex_lock(&reading->lock);
    while (reading->turn != index)
        pthread_cond_wait(&reading->turn_passed, &reading->lock);
    if (trace.is_unreadable) {
        reading->lacks_named |= !input->was_found;
    } else if (status != KP_EXIT_DONE) {
        reading->status = KP_EXIT_BAD_INPUT;
    } else if (goes_on(reading)) {
        reading->added++;
        reading->options->format->add(reading->state, &trace.analysis);
        reading->has_source |= has_source(&trace.timeline, reading->options->format->views);
        kp_add_to_job(&reading->job, &trace.analysis);
    }
    reading->turn++;
    pthread_cond_broadcast(&reading->turn_passed);
}

static void *read_traces(void *context)
{
    struct reading *reading = context;
    pthread_mutex_lock(&reading->lock);
    while (reading->claimed < reading->inputs->all.count && goes_on(reading))
        read_next(reading);
    pthread_mutex_unlock(&reading->lock);
    return NULL;
}

static size_t count_readers(const struct kp_trace_inputs *inputs,
                            const struct kp_report_options *options)
{
    cpu_set_t allowed;
    /* The whole of one long trace may be all that fits. */
    if (!options->open.abridge || options->open.window.whole ||
        sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 1;
    return KP_MIN(KP_MIN((size_t)CPU_COUNT(&allowed), inputs->all.count), MOST_READERS);
}

int kp_report_traces(const struct kp_trace_inputs *inputs, const struct kp_report_options *options,
                     const struct kp_page *page, bool *lacks_named)
{
    kp_keep_freed_memory();
    const struct kp_format *format = options->format;
    struct reading reading = {inputs,
                              options,
                              format->begin(format, page),
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .turn_passed = PTHREAD_COND_INITIALIZER,
                              .status = KP_EXIT_DONE};
    pthread_t others[MOST_READERS];
    size_t started = 0, readers = count_readers(inputs, options);
    while (started + 1 < readers &&
           pthread_create(&others[started], NULL, read_traces, &reading) == 0)
        started++;
    read_traces(&reading);
    while (started)
        pthread_join(others[--started], NULL);

    if (format->add_job && kp_finish_job(&reading.job))
        format->add_job(reading.state, &reading.job);
    format->end(reading.state);
    kp_job_deinit(&reading.job);
    *lacks_named = reading.lacks_named;
    if (!reading.added)
        return KP_EXIT_BAD_INPUT;
    if (reading.status == KP_EXIT_DONE && !reading.has_source)
        return kp_fail("no recorded stack has a line of %s; --source alone shows your files",
                       format->views->file);
    return reading.status;
}
