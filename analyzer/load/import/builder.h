/* What the importers share: from another profiler's events, in any order, to a timeline.
 *
 * Those profilers do not record a call's arguments. Its stream, size and kernel come from the
 * operation that it submitted, and its caller from the scopes that were open on its thread.
 */
#pragma once

#include "analyzer/load/import/api_names.h"
#include "analyzer/load/import/scopes.h"

enum {
    KP_LONGEST_NAME = 1 << 20,
    KP_MOST_FUNCTIONS = UINT16_MAX,
};

/* Times on a profiler's own clock must be nearer to 0 than this, so that differences fit. */
#define KP_FARTHEST_TIME ((int64_t)1 << 62)

/* A stretch of one thread's time, on the profiler's clock. */
struct kp_occasion {
    int64_t start, end;
    uint32_t thread; /* the system's id, or KP_NONE */
};

/* What a profiler noted about a call's arguments. 0 is unknown. */
struct kp_call_note {
    uint32_t correlation, stream;
    uint64_t object; /* an event or a graph */
};

struct kp_builder {
    struct kp_timeline *timeline;
    const char *problem; /* the first reason to refuse the file */
    int64_t origin;      /* the profiler's time at the timeline's 0, once repaired */
    struct kp_scopes scopes;
    KP_ARRAY(struct kp_call_note) call_notes;
    KP_ARRAY(struct kp_call_kind) kinds; /* by function, less one */
    struct kp_map function_of_name, function_numbers, shape_numbers, stream_numbers;
};

void kp_builder_deinit(struct kp_builder *builder);

void kp_refuse(struct kp_builder *builder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Ignores NULL. */
void kp_import_property(struct kp_builder *builder, const char *key, const char *value);
struct kp_call *kp_import_call(struct kp_builder *builder, const char *name,
                               struct kp_occasion occasion, uint32_t correlation);
uint32_t kp_import_shape(struct kp_builder *builder, struct kp_shape shape);
uint32_t kp_import_stream(struct kp_builder *builder, uint32_t device, uint32_t queue);

/* `name` is CUPTI's for that kind of overhead. Kinds that the model has no use for are left out. */
void kp_import_overhead(struct kp_builder *builder, const char *name, struct kp_occasion occasion);

/* A range that the program named. "ProfilerStep#N" marks a step. */
void kp_import_range(struct kp_builder *builder, const char *name, struct kp_occasion occasion);

/* Unless it refuses, this leaves the timeline finished. */
void kp_finish_import(struct kp_builder *builder);

/* The stages of kp_finish_import. */
void kp_repair_records(struct kp_builder *builder);
void kp_infer_missing_calls(struct kp_timeline *timeline); /* calls and operations by start */
void kp_resolve_waits(struct kp_builder *builder);
