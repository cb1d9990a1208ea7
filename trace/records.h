/* What a .kpt file holds; docs/format.md is the specification.
 *
 * Strings, functions, modules, frames, shapes and streams are definitions: the Nth of its kind in
 * a file has id N, id 0 means "none", and a definition precedes its first use. Times are
 * nanoseconds of the recording host's monotonic clock.
 *
 * Every number in this header is on disk. Append; never renumber or reorder.
 */
#pragma once

#include <stdint.h>

enum kp_record_kind {
    KP_RECORD_STRING = 1,
    KP_RECORD_PROPERTY,
    KP_RECORD_FUNCTION,
    KP_RECORD_MODULE,
    KP_RECORD_FRAME,
    KP_RECORD_SYMBOL,
    KP_RECORD_SHAPE,
    KP_RECORD_DEVICE,
    KP_RECORD_STREAM,
    KP_RECORD_CALL,
    KP_RECORD_OPERATION,
    KP_RECORD_OVERHEAD,
    KP_RECORD_RANGE,
    KP_RECORD_END,
    KP_RECORD_SWITCH,
    KP_RECORD_DEPENDENCY,
    KP_RECORD_SAMPLE,
    KP_RECORD_SOURCE,
    KP_RECORD_CONSTRUCT,
    KP_RECORD_MIGRATION,
    KP_RECORD_KINDS
};

/* 0 in these two is what a file without the column gives. */
enum kp_api {
    KP_API_CUDA = 1,
    KP_API_OPENCL,
    KP_API_HIP, /* only in other tools' traces */
    KP_API_VULKAN,
    KP_API_OPENGL,
    KP_API_CPU, /* a framework's own launches, which need no driver */
    KP_APIS
};

enum kp_language {
    KP_LANGUAGE_NATIVE = 1, /* the frame has a module and an address, and symbols give its lines */
    KP_LANGUAGE_PYTHON,     /* the frame itself has the file, function and line */
    KP_LANGUAGE_JULIA,      /* likewise, but it lies at the outer end of a native stack */
    KP_LANGUAGE_LABEL, /* no frame, but a framework's name for the call, at a native stack's inner
                          end */
    KP_LANGUAGES
};

enum kp_category {
    KP_OTHER,
    KP_INIT,
    KP_LAUNCH,
    KP_GRAPH_LAUNCH,
    KP_HOST_FUNCTION,
    KP_COPY,
    KP_MEMSET,
    KP_SYNC_DEVICE,
    KP_SYNC_STREAM,
    KP_SYNC_EVENT,
    KP_POLL_STREAM,
    KP_POLL_EVENT,
    KP_EVENT_RECORD,
    KP_STREAM_WAIT,
    KP_EVENT_ELAPSED,
    KP_CAPTURE_BEGIN,
    KP_CAPTURE_END,
    KP_ALLOC,
    KP_FREE,
    KP_LOAD,
    KP_UNLOAD,
    KP_LOOKUP,
    KP_QUERY,
    KP_FLUSH, /* hands the device work that earlier calls have only recorded */
    KP_CATEGORIES
};

/* Flags of calls and operations. A copy with neither host flag stays on the device. */
enum kp_flag {
    KP_ASYNC = 1 << 0, /* work that is left in a stream, or a free that does not wait */
    KP_FROM_HOST = 1 << 1,
    KP_TO_HOST = 1 << 2,
    KP_PINNED = 1 << 3, /* the host side of a copy, or the memory allocated, is page-locked */
    KP_MANAGED = 1 << 4,
    KP_CAPTURED = 1 << 5, /* made under stream capture, so it did not run */
    KP_ESCAPED = 1 << 6,  /* seen by the subscriber alone */
    KP_BATCH = 1 << 7,    /* several copies: the size is their sum, the rest is the first one's */
    KP_IN_GRAPH = 1 << 8,
    KP_BLOCKING = 1 << 9, /* a launch or copy that was told to return only when it is done */
    KP_STAMPED = 1 << 10, /* the driver profiled the command, and would not have without kprobe */
    KP_ALL_STREAMS = 1 << 11, /* an event is recorded or awaited for the stream's whole context */
    KP_DRAWS = 1 << 12,       /* it gives the device drawing to do, which is never timed */
};

enum kp_operation_kind {
    KP_OPERATION_KERNEL = 1,
    KP_OPERATION_COPY,
    KP_OPERATION_MEMSET,
    KP_OPERATION_GRAPH, /* one replay, from its first node's start to its last one's end */
    KP_OPERATION_KINDS
};

enum kp_overhead_kind {
    KP_OVERHEAD_PROBE = 1, /* kprobe's or CUPTI's own work */
    KP_OVERHEAD_QUEUE_FULL,
    KP_OVERHEAD_LAZY_LOAD,
    KP_OVERHEAD_JIT,
    KP_OVERHEAD_RECORDING, /* what recording one call took; only some calls are timed so */
    KP_OVERHEAD_KINDS
};

/* How much is being recorded. Each level includes those before it. */
enum kp_level {
    KP_LEVEL_PAUSED,  /* nothing */
    KP_LEVEL_CALLS,   /* host calls only */
    KP_LEVEL_RESTING, /* between two timed windows */
    KP_LEVEL_TIMED,   /* in a timed window */
    KP_LEVEL_NODES,   /* all device work is timed, each node of a graph too */
    KP_LEVELS
};

/* What a thread was doing when it was sampled. */
enum kp_thread_state {
    KP_THREAD_TORN, /* the sample did not hold together: it is counted, and has no stacks */
    KP_THREAD_RUNNING,
    KP_THREAD_BLOCKED,
    KP_THREAD_AWAITS_GIL,
    KP_THREAD_COLLECTS, /* garbage */
    KP_THREAD_STATES
};

/* What a blocked thread waits for. */
enum kp_awaited {
    KP_AWAITS_UNKNOWN,
    KP_AWAITS_TIME,  /* it only sleeps */
    KP_AWAITS_INPUT, /* from a socket, a pipe or a terminal */
    KP_AWAITS_LOCK,  /* or a condition: for another thread */
    KP_AWAITS_OTHER, /* a file, a device or a child process */
    KP_AWAITED_KINDS
};

enum kp_construct_kind {
    KP_CONSTRUCT_SCOPE = 1, /* a whole file, a function or a class: nothing outside it applies */
    KP_CONSTRUCT_LOOP,
    KP_CONSTRUCT_BRANCH, /* one arm of a choice, or a handler of exceptions */
    KP_CONSTRUCT_KINDS
};

enum kp_stream_kind {
    KP_STREAM_LEGACY,   /* orders itself against every blocking stream of its context */
    KP_STREAM_BLOCKING, /* includes the per-thread default streams */
    KP_STREAM_INDEPENDENT,
    KP_STREAM_UNORDERED, /* independent, and its own work may run in any order */
};

struct kp_property_record {
    uint32_t key, value; /* strings */
};

struct kp_function_record {
    uint32_t name;
    uint32_t category;
    uint32_t api;
};

struct kp_module_record {
    uint32_t path;
    uint32_t build_id;    /* string of hex digits */
    uint64_t modified;    /* the file's mtime in seconds: identifies one that has no build id */
    uint32_t nanoseconds; /* the rest of that time */
};

/* A stack is named by its innermost frame. */
struct kp_frame_record {
    uint32_t caller;
    uint32_t module;
    uint64_t address; /* return address, less the module's load bias; or bytecode offset plus 1 */
    uint32_t file, function, line;
    uint32_t language;
};

/* A native frame's source position. Inlined calls give one frame several, innermost first. */
struct kp_symbol_record {
    uint32_t frame;
    uint32_t file, function, line;
};

struct kp_shape_record {
    uint32_t name;
    uint32_t grid[3], block[3];
    uint32_t shared_bytes;
    uint32_t registers; /* 0 in the shape of a call */
};

struct kp_device_record {
    uint32_t ordinal;
    uint32_t name;
    uint32_t multiprocessors, threads_per_multiprocessor, warp_size;
    uint32_t major, minor;
    uint64_t memory_bytes;
    uint32_t is_cpu;
};

struct kp_stream_record {
    uint64_t context, handle;
    uint32_t thread; /* the owner of a per-thread default stream, else 0 */
    uint32_t kind;
    uint32_t device;
};

struct kp_call_record {
    uint64_t start, duration;
    uint64_t object; /* a launch's shape id; otherwise the event, graph or module handle */
    uint64_t bytes, destination, source;
    uint32_t thread, correlation, stream;
    uint32_t python_stack, native_stack;
    uint32_t result; /* 0 is success; for a poll, anything else means "not done" */
    uint16_t function, flags;
};

struct kp_operation_record {
    uint64_t start, duration; /* both 0 if the device gave no usable time */
    uint64_t bytes;
    uint32_t correlation, shape;
    uint32_t device, queue; /* queue: the device side's number for the stream */
    uint16_t kind, flags;
    uint32_t release; /* the correlation of a later call that handed it to the device, or 0 */
};

struct kp_overhead_record {
    uint64_t start, duration;
    uint32_t thread, kind;
};

struct kp_range_record {
    uint64_t start, duration;
    uint32_t thread, name;
};

/* The level holds for calls that start after this span, until the next switch starts. */
struct kp_switch_record {
    uint64_t start, duration;
    uint32_t thread; /* spent the duration on switching */
    uint32_t level;
    uint32_t detached;  /* 1 if kprobe has let go of CUPTI, which then costs nothing */
    uint32_t scheduled; /* 1 for a window that came in its turn, and not because of a change */
};

/* The call that `thread` began at `start`, or the work that it submits, also awaits an event. */
struct kp_dependency_record {
    uint64_t start, event;
    uint32_t thread;
};

/* A look at one thread, at the time `start`. */
struct kp_sample_record {
    uint64_t start;
    uint64_t
        duration; /* what it stands for: the mean time between that thread's samples just then */
    uint32_t thread, state;
    uint32_t python_stack, native_stack; /* 0 where there is none, or none could be read */
    uint32_t holder, holder_stack;       /* the thread that has the GIL which this one awaits */
    uint32_t awaited;                    /* by a blocked thread */
};

/* A source file as it was when a frame in it was first recorded. */
struct kp_source_record {
    uint64_t size, modified; /* bytes, and the mtime in nanoseconds */
    uint32_t file;           /* the string that frames name it by */
    uint32_t path;           /* absolute */
};

/* A statement that holds others, by its lines. */
struct kp_construct_record {
    uint32_t file; /* the string that frames or symbols name it by */
    uint32_t kind;
    uint32_t line, body, last;
    uint32_t next; /* the first that can run after a branch; for the other kinds, last + 1 */
};

/* Pages of managed memory that the driver moved. */
struct kp_migration_record {
    uint64_t start, duration, bytes;
    uint32_t flags; /* KP_FROM_HOST or KP_TO_HOST */
};

struct kp_end_record {
    uint64_t time;
};
