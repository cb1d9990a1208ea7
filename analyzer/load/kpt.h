/* Loads a .kpt file. */
#pragma once

#include "analyzer/model/timeline.h"

/* What it takes to append to the file that was loaded. */
struct kp_kpt_tail {
    bool appendable; /* the file ends where a chunk does */
    uint64_t chunks;
    uint32_t strings;
    size_t constructs; /* of the timeline's, those that the file has */
};

/* Fills a freshly initialised timeline from its file. Returns NULL, or what is wrong. */
const char *kp_load_kpt(struct kp_timeline *timeline, struct kp_kpt_tail *tail);

/* For an abridged timeline: adds the calls, operations, overheads and dependencies that the survey
 * saw, in about the order of time. Tells `added`, unless that is NULL, of each batch. */
typedef void kp_batch_listener(void *context, enum kp_record_kind kind);
void kp_reread_kpt(struct kp_timeline *timeline, kp_batch_listener *added, void *context);

/* A timeline that had too many ranges for the first reading has only those named `wanted_range`,
 * and a few more. This gives it all of them or, with `excerpts`, those that overlap one, those so
 * named, and one of each of the first dozen names. They are left to be sorted. */
void kp_reread_ranges(struct kp_timeline *timeline, const kp_stretches *excerpts);

/* Appends the positions from index `first_position` on, which must be those of native frames, and
 * the constructs that the file lacks. Returns 0 or an errno value. */
int kp_store_symbols(const struct kp_timeline *timeline, const struct kp_kpt_tail *tail,
                     size_t first_position);
