/* Loads other profilers' traces: the PyTorch profiler's JSON and Nsight Systems' SQLite exports. */
#pragma once

#include "analyzer/model/timeline.h"

typedef KP_ARRAY(uint32_t) kp_process_ids;

enum kp_relevance {
    KP_A_TRACE,       /* though it may be damaged */
    KP_OTHER_PROFILE, /* of a kind that kprobe does not read, or with nothing for it */
    KP_OTHER_FILE,
};

/* What a look at a file shows, short of loading it. */
struct kp_examination {
    enum kp_relevance relevance;
    const char *problem;      /* NULL only for a trace */
    kp_process_ids processes; /* those of an export that used a GPU, in order */
};

/* JSON is read only as far as its first sign of being a trace. */
struct kp_examination kp_examine_json(const char *file, struct kp_pool *pool);
struct kp_examination kp_examine_database(const char *file, struct kp_pool *pool);

/* These fill a freshly initialised timeline from its file, and return NULL or what is wrong.
 * `process` may be KP_NONE if the export holds just one. */
const char *kp_import_json(struct kp_timeline *timeline);
const char *kp_import_database(struct kp_timeline *timeline, uint32_t process);
