/* The stretch of the run that is explained: its steady steps, or else all of it.
 *
 * A step is a run of calls. It lasts from when everything before it had ended, on the host and on
 * the device, until its own calls and operations have. So steps have their true length also when
 * the host runs far ahead of the GPU. Work in the background, and a server's idle time, are in
 * none.
 */
#pragma once

#include "analyzer/explain/loops/course.h"
#include "analyzer/explain/loops/input.h"
#include "analyzer/explain/totals/totals.h"

struct kp_window_choice {
    bool whole;
    const char *range;              /* the name of an NVTX range, or NULL */
    const char *loop;               /* FILE:LINE, or NULL */
    const struct kp_likeness *like; /* a loop of another run, to be found again; or NULL */
    bool sparing;                   /* a little of a steady run may stand for all of it */
    bool counted;                   /* the counts in each step are wanted; see step_counts.h */
};

/* Where steps come from, unless ranges are chosen. */
struct kp_step_source {
    const uint8_t *roles;
    const struct kp_loops *loops; /* NULL for another profiler's trace */
    uint32_t loop;                /* or KP_NONE */
    const struct kp_inputs *inputs;
    const struct kp_course *course; /* of that loop, if it was followed through the whole trace */
};

/* By index, what no step waits for. Both are NULL if there is nothing such. */
struct kp_background {
    bool *calls, *operations;
};

struct kp_step {
    uint32_t first, end; /* calls */
    int64_t start, finish;
    int64_t skipped, extra; /* it may start later, and end later, than its calls imply */
    bool opens_run;         /* the step before it is not in the window */
    bool follows_first;     /* that is because it was the first since the loop was entered */
};

static inline int64_t kp_step_length(const struct kp_step *step)
{
    return step->finish - step->start;
}

static inline bool kp_any_call(const struct kp_timeline *timeline, const struct kp_step *step,
                               bool (*test)(const struct kp_call *))
{
    for (uint32_t i = step->first; i < step->end; i++)
        if (test(&timeline->calls.items[i]))
            return true;
    return false;
}

typedef KP_ARRAY(struct kp_step) kp_steps;

int64_t kp_median_length(const kp_steps *steps);

struct kp_window {
    kp_steps steps; /* in order; with no loop, one for each unbroken stretch; none without calls */
    kp_steps all_steps; /* of the loop, warm-up and untimed too, but only those kept */
    kp_steps resting;   /* steady steps between the windows, if their length can be trusted */
    size_t loop_steps;  /* warm-up included; 0 if there is no loop */
    uint32_t loop_first, loop_end; /* the calls of a detected loop, likewise */
    int64_t duration;              /* the sum over the steps */
    int64_t median_step;           /* over the steps and the resting ones */
    int64_t p95, p99;              /* likewise */
    int64_t idle;                  /* between all its steps, waiting for input */
    struct kp_map idle_before;     /* the stack keys of the calls that end such waits */
    struct kp_background background;
    int64_t startup; /* from the first call to the first steady step */

    bool sampled;        /* steady steps were passed over, for not being timed or not being kept */
    size_t steady_steps; /* with those */
    kp_stretches extent; /* when the host ran them */
    int64_t extent_ns;   /* less pauses in recording, and idle time */

    size_t resting_weight; /* in a median, the resting steps count as this many of all */
    double median_shift;   /* and it lies this part of them above their middle; see paces.h */

    bool between_windows; /* the loop ran there, and so no step was timed */
    bool includes_drain;  /* no step waits for the untimed device, so the last takes in the wait */
    bool unbounded;       /* likewise, but nothing ever waits: the device's work has no known end */
};

/* Returns false if the trace has no range of the chosen name with calls in it. */
bool kp_find_window(struct kp_window *window, const struct kp_timeline *timeline,
                    const struct kp_step_source *source, const struct kp_window_choice *choice,
                    struct kp_pool *pool);

/* The loop's steps among these calls, with no times yet. Returns how many iterations it saw. */
uint64_t kp_cut_steps(kp_steps *steps, const struct kp_timeline *timeline,
                      const struct kp_step_source *source, uint32_t first, uint32_t end);

/* If the loop waits for input between its steps, moves each cut to that wait, and returns how much
 * of such a gap is work; else KP_UNKNOWN. */
int64_t kp_cut_at_idle_time(kp_steps *steps, const struct kp_timeline *timeline,
                            const struct kp_step_source *source);

/* Returns whether there is any. */
bool kp_find_background(struct kp_background *background, const kp_steps *steps,
                        const struct kp_timeline *timeline, struct kp_pool *pool);

static inline bool kp_in_background(const bool *marks, uint32_t index)
{
    return marks && marks[index];
}

/* `marked` says that a profiler marked the steps. */
void kp_drop_warm_up(struct kp_window *window, const struct kp_timeline *timeline, bool marked);

/* Narrows the steady steps to those that have all their device times, if any has. */
void kp_keep_timed_steps(struct kp_window *window, const struct kp_timeline *timeline,
                         struct kp_pool *pool);

/* The median over `steps`, which stand for the window's, and the resting steps times `factor`. It
 * is the mean where the last step takes in the wait for all. */
int64_t kp_median_step(const struct kp_window *window, const struct kp_step *steps, double factor);

/* Whether one of all_steps is in the window. Ask in order, with `*next` at first 0. */
static inline bool kp_window_holds(const struct kp_window *window, const struct kp_step *step,
                                   size_t *next)
{
    while (*next < window->steps.count && window->steps.items[*next].first < step->first)
        ++*next;
    return *next < window->steps.count && window->steps.items[*next].first == step->first;
}

/* What a figure for the window is divided by to be "per step". */
static inline size_t kp_steps_counted(const struct kp_window *window)
{
    return window->loop_steps ? window->steps.count : 1;
}

#define KP_EACH_CALL(index, window) \
    KP_EACH (step, (window)->steps) \
        for (uint32_t(index) = step->first; (index) < step->end; (index)++)
