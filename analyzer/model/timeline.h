/* One process's GPU activity: the model that every loader fills and every explanation reads.
 *
 * Calls and operations are sorted by start and refer to each other by index. In the other tables
 * entry 0 is a blank that stands for "none". Strings are interned, so equal text is one pointer,
 * and NULL is unknown. Times are nanoseconds.
 *
 * A long trace is abridged: see parts.h.
 */
#pragma once

#include "analyzer/util/map.h"
#include "analyzer/util/memory.h"
#include "trace/records.h"

#include <stdbool.h>
#include <string.h>

#define KP_NONE UINT32_MAX

struct kp_call {
    int64_t start, end;
    uint64_t object; /* a launch's shape; otherwise the event, graph or module */
    uint64_t bytes, destination, source;
    uint32_t thread; /* index into `threads` */
    uint32_t stream, correlation;
    uint32_t python_stack, native_stack;
    uint32_t operation; /* the first that it submitted, or KP_NONE */
    uint16_t function, flags;
    uint8_t category;
    bool failed; /* for a poll: the work was not done yet */
    /* The rest is set by kp_timeline_finish. */
    uint8_t level;                /* enum kp_level: how much of its work was to be timed */
    bool in_scheduled_window : 1; /* see kp_switch */
    bool resumes : 1; /* calls before it are missing: recording was paused, or they were left out */
};

struct kp_operation {
    int64_t start, end;
    uint64_t bytes;
    uint32_t correlation, shape;
    uint32_t device, queue;
    uint32_t call; /* or KP_NONE */
    uint32_t next; /* the next operation of the same call, or KP_NONE */
    /* If its call only recorded it, the correlation and the index of the one that handed it over.
     */
    uint32_t release, releaser;
    uint16_t kind, flags;
};

/* A stretch of one thread's time: an overhead of some kind, or a range that the program named. */
struct kp_span {
    int64_t start, end;
    uint32_t thread;
    uint32_t kind;
    const char *name;
};

/* A change in what is recorded, which held the program up for its length. */
struct kp_switch {
    int64_t start, end;
    uint32_t thread;
    enum kp_level level;
    bool detached;  /* CUPTI is out of the process from here on */
    bool scheduled; /* it opens a window that came in its turn, and not because of a change */
};

struct kp_stretch {
    int64_t start, end;
};

typedef KP_ARRAY(struct kp_stretch) kp_stretches;

/* The call that a thread began at `start`, or the work that it submits, also awaits an event. */
struct kp_dependency {
    int64_t start;
    uint64_t event;
    uint32_t thread;
};

/* Pages of managed memory that the driver moved. */
struct kp_migration {
    int64_t start, end;
    uint64_t bytes;
    bool to_host;
};

/* A look at one thread. Torn ones are only counted. */
struct kp_sample {
    int64_t time;
    int64_t weight; /* the time that it stands for */
    uint32_t thread;
    uint32_t python_stack, native_stack;
    uint32_t holder_stack; /* of the thread that has the GIL which this one awaits */
    enum kp_thread_state state;
    enum kp_awaited awaited;
};

enum {
    /* The samples of one round lie within this: a dozen threads take half a millisecond. */
    KP_ROUND_NS = 2000 * 1000
};

/* A source file as it was in the run. */
struct kp_source {
    const char *file, *path; /* as positions name it, and absolute */
    uint64_t size, modified;
};

/* A trace holds only those lines of a cell that its frames and loops are on. */
struct kp_cell_line {
    const char *file, *text;
    uint32_t line;
};

/* A statement that holds others, by its lines. Those of one file nest or lie apart. */
struct kp_construct {
    const char *file; /* as positions name it */
    enum kp_construct_kind kind;
    uint32_t line, last;
    uint32_t body; /* the first line on which a statement inside it begins; it may be `line` */
    uint32_t next; /* after a branch, no line before this one runs unless a loop comes round */
};

struct kp_function {
    const char *name;
    enum kp_category category;
    enum kp_api api; /* 0 if it is none that is known */
};

struct kp_module {
    const char *path, *build_id;
    uint64_t modified;
    uint32_t nanoseconds; /* of `modified`; 0 if unknown */
};

struct kp_position {
    const char *file, *function;
    uint32_t line;
};

/* Whether it stands for the frames that were left out of a deep stack. */
static inline bool kp_is_cut(const struct kp_position *position)
{
    return !position->file && position->function && strcmp(position->function, "...") == 0;
}

struct kp_frame {
    uint32_t caller;
    uint32_t module;  /* of a native frame */
    uint64_t address; /* for interpreted code, it grows with the place in its function; or 0 */
    uint32_t first_position, position_count; /* innermost first; none while unresolved */
    enum kp_language language;               /* 0 if it is none that is known */
    uint32_t outer; /* of a native stack that goes on in a compiled language: that part, or 0 */
};

struct kp_shape {
    const char *name;
    uint32_t grid[3], block[3];
    uint32_t shared_bytes, registers;
};

struct kp_device {
    const char *name;
    uint32_t ordinal, multiprocessors, threads_per_multiprocessor, warp_size;
    bool is_cpu;
};

struct kp_property {
    const char *key, *value;
};

struct kp_warning {
    const char *kind, *message;
};

struct kp_timeline {
    const char *path;
    const char *file; /* to read: `path`, unless that is packed or piped; set before loading */
    const char *tool; /* the profiler that recorded it, if not kprobe; its cost is not taken out */
    bool complete;
    uint64_t dropped;
    uint64_t untimed_operations; /* left out, because their times were missing or impossible */
    uint64_t samples_taken, torn_samples; /* the former include the latter */
    int64_t skew;  /* the most that an operation seemed to start before its call */
    int64_t epoch; /* what to add to a time to compare it with another trace's */
    bool has_labels, has_mixed_stacks; /* see KP_LANGUAGE_LABEL, and a frame's `outer` */
    bool windowed;                     /* the device was timed in windows */

    size_t record_limit;            /* calls and operations, or 0; set before loading */
    const struct kp_survey *survey; /* of a trace that is abridged, else NULL */
    const char *wanted_range;       /* ranges of this name survive abridging; set before loading */
    struct kp_unread_ranges *unread_ranges; /* if there were too many to hold, else NULL */

    KP_ARRAY(struct kp_call) calls;
    KP_ARRAY(struct kp_operation) operations;
    KP_ARRAY(struct kp_span) overheads, ranges;
    KP_ARRAY(struct kp_switch) switches;
    KP_ARRAY(struct kp_dependency) dependencies;
    KP_ARRAY(struct kp_migration) migrations; /* kprobe records those of a few steps only */
    KP_ARRAY(struct kp_sample) samples; /* by thread and then by time; a long run's are thinned */
    KP_ARRAY(struct kp_source) sources;
    KP_ARRAY(struct kp_construct) constructs; /* those that bear on a recorded line, in no order */
    KP_ARRAY(uint32_t) threads;               /* the system's ids */
    KP_ARRAY(struct kp_device) devices;
    KP_ARRAY(struct kp_property) properties;
    KP_ARRAY(struct kp_warning) warnings;
    KP_ARRAY(struct kp_position) positions;

    KP_ARRAY(struct kp_function) functions;
    KP_ARRAY(struct kp_module) modules;
    KP_ARRAY(struct kp_frame) frames;
    KP_ARRAY(struct kp_shape) shapes;
    KP_ARRAY(uint32_t) shape_of_id; /* in a .kpt file, which may define one many times */
    KP_ARRAY(struct kp_stream_record) streams;
    KP_ARRAY(struct kp_cell_line) cell_lines; /* in the pool */

    KP_ARRAY(const char *) strings;
    struct kp_map string_numbers, thread_numbers, construct_numbers, labelled_shapes;
    struct kp_pool pool;
};

void kp_timeline_init(struct kp_timeline *timeline, const char *path);
void kp_timeline_deinit(struct kp_timeline *timeline);

const char *kp_intern(struct kp_timeline *timeline, const char *text);
uint32_t kp_thread_index(struct kp_timeline *timeline, uint32_t system_id);
/* Unless it has an equal one. The file's name must be interned. */
void kp_add_construct(struct kp_timeline *timeline, const struct kp_construct *construct);

void kp_add_warning(struct kp_timeline *timeline, const char *kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A loader's last step: sorts, and joins operations to their calls. It may be repeated. */
void kp_timeline_finish(struct kp_timeline *timeline);

/* As much of that as it takes after only calls and operations have changed. */
void kp_join_operations(struct kp_timeline *timeline);

/* The last value stored under this key, or NULL. */
const char *kp_property(const struct kp_timeline *timeline, const char *key);

/* Whether it has devices, and each is a CPU. */
bool kp_runs_on_cpu(const struct kp_timeline *timeline);

/* Whether the device was being timed at all. */
bool kp_has_device_times(const struct kp_timeline *timeline);

/* The first call that starts at or after `time`; the number of calls if none does. */
uint32_t kp_first_call_from(const struct kp_timeline *timeline, int64_t time);

/* The thread's first sample at or after `time`, or else the end of its samples. */
size_t kp_first_sample_from(const struct kp_timeline *timeline, uint32_t thread, int64_t time);

/* By sample, whether it fell in kprobe's own work. */
const bool *kp_find_own_samples(const struct kp_timeline *timeline, struct kp_pool *pool);

/* The call that handed the operation to the device or, if it has none, the last call before it.
 * There must be calls. */
uint32_t kp_submitter(const struct kp_timeline *timeline, const struct kp_operation *operation);

/* Answers, for times that never decrease, which call a thread had last begun (or KP_NONE). */
struct kp_call_finder {
    const struct kp_timeline *timeline;
    uint32_t *last, next;
};

struct kp_call_finder kp_call_finder(const struct kp_timeline *timeline, struct kp_pool *pool);
uint32_t kp_last_call_before(struct kp_call_finder *finder, uint32_t thread, int64_t time);

/* The indices of the operations that a call submitted. */
#define KP_EACH_OPERATION(index, timeline, call)                  \
    for (uint32_t(index) = (call)->operation; (index) != KP_NONE; \
         (index) = (timeline)->operations.items[index].next)

/* Identifies the operation's stream among those of all devices. */
static inline uint64_t kp_queue_of(const struct kp_operation *operation)
{
    return (uint64_t)operation->device << 32 | operation->queue;
}

/* Whether the call did what it asks for: it neither failed nor was captured into a graph. */
static inline bool kp_took_effect(const struct kp_call *call)
{
    return !call->failed && !(call->flags & KP_CAPTURED);
}

/* Whether it only marks when a call that another profiler did not record must have been made.
 * Operations may name it as their call, but it lists none: no fix removes them with it. */
static inline bool kp_is_inferred(const struct kp_call *call)
{
    return !call->function && call->category == KP_OTHER;
}

static inline bool kp_is_sync(const struct kp_call *call)
{
    return call->category == KP_SYNC_DEVICE || call->category == KP_SYNC_STREAM ||
           call->category == KP_SYNC_EVENT;
}

static inline bool kp_is_poll(const struct kp_call *call)
{
    return call->category == KP_POLL_STREAM || call->category == KP_POLL_EVENT;
}

/* Whether the call puts work on the device. */
static inline bool kp_submits(const struct kp_call *call)
{
    return kp_took_effect(call) &&
           (call->category == KP_LAUNCH || call->category == KP_GRAPH_LAUNCH ||
            call->category == KP_COPY || call->category == KP_MEMSET);
}

/* The event that completes with the call's work, or 0. */
static inline uint64_t kp_signalled_event(const struct kp_call *call)
{
    if (call->category == KP_COPY || call->category == KP_MEMSET)
        return kp_took_effect(call) ? call->object : 0;
    return kp_submits(call) || call->category == KP_FLUSH ? call->destination : 0;
}

static inline bool kp_is_untimed_launch(const struct kp_call *call)
{
    return call->category == KP_LAUNCH && kp_took_effect(call) && call->operation == KP_NONE;
}

/* A copy or memset that was to be timed and has no operation moved nothing on the device. */
static inline bool kp_is_untimed_work(const struct kp_call *call)
{
    return call->operation == KP_NONE && kp_submits(call) &&
           (call->level < KP_LEVEL_TIMED || call->category == KP_LAUNCH ||
            call->category == KP_GRAPH_LAUNCH);
}

static inline bool kp_is_between_windows(const struct kp_call *call)
{
    return call->level == KP_LEVEL_RESTING;
}

/* How much of this time went on switches. */
int64_t kp_switching_time(const struct kp_timeline *timeline, struct kp_stretch time);

/* Whether the call waits for all work in its context, not only for its stream's. */
static inline bool kp_waits_for_context(const struct kp_call *call)
{
    return call->category == KP_SYNC_DEVICE || call->category == KP_UNLOAD ||
           (call->category == KP_FREE && !(call->flags & KP_ASYNC));
}

/* Whether the call, by its nature, does not return until earlier work is done. */
bool kp_blocks(const struct kp_call *call);

/* Whether the call's return shows that earlier work is done. */
static inline bool kp_drains(const struct kp_call *call)
{
    return kp_took_effect(call) && (kp_is_poll(call) || kp_blocks(call));
}

/* The module that a frame's position lies in. In a frame that has no lines of its own, one with a
 * line is a restored jump, from the caller's module; see load/tail_calls.h. */
static inline uint32_t kp_module_at(const struct kp_timeline *timeline,
                                    const struct kp_frame *frame, uint32_t position)
{
    const struct kp_position *all = timeline->positions.items + frame->first_position;
    return position && all[position].file && !all[0].file
               ? timeline->frames.items[frame->caller].module
               : frame->module;
}

/* A framework's name for what the call is part of, or NULL. */
static inline const char *kp_label_of(const struct kp_timeline *timeline,
                                      const struct kp_call *call)
{
    const struct kp_frame *frame = &timeline->frames.items[call->native_stack];
    return frame->language == KP_LANGUAGE_LABEL && frame->position_count
               ? timeline->positions.items[frame->first_position].function
               : NULL;
}

/* The stack that tells more of the user's code. */
static inline uint32_t kp_stack_of(const struct kp_call *call)
{
    return call->python_stack ? call->python_stack : call->native_stack;
}

/* Equal for calls to one function from one place in the code. */
static inline uint64_t kp_stack_key(const struct kp_call *call)
{
    return kp_mix((uint64_t)call->python_stack << 32 | call->native_stack, call->function);
}

/* Whether the kernel is a collective, whose time is spent exchanging data or waiting for a peer. */
bool kp_is_communication(const struct kp_shape *shape);

/* For a loop over the calls that looks at their shapes, which may be too many for the cache. */
static inline __attribute__((always_inline)) void
kp_fetch_shape_ahead(const struct kp_timeline *timeline, size_t call)
{
    enum {
        AHEAD = 16
    };
    if (call + AHEAD < timeline->calls.count &&
        timeline->calls.items[call + AHEAD].category == KP_LAUNCH)
        __builtin_prefetch(&timeline->shapes.items[timeline->calls.items[call + AHEAD].object]);
}

/* The launch's kernel symbol, or "" if it has none or the call is no launch. */
static inline const char *kp_launched_name(const struct kp_timeline *timeline,
                                           const struct kp_call *call)
{
    const char *name = call->category == KP_LAUNCH ? timeline->shapes.items[call->object].name : 0;
    return name ? name : "";
}
