/* Goes over a trace in parts, so that totals need no more memory for a long run than a short one.
 *
 * A timeline within a quarter of its record limit is a single part. A longer one holds no calls
 * after loading, and its file is read again. Past the record limit, or if the run is steady, it is
 * abridged: each call and operation passes through the timeline in exactly one part, and in the end
 * the timeline is left with excerpts for the explanation to work on. Otherwise it is held whole
 * after all. Of a great many ranges, an abridged timeline keeps those that kp_reread_ranges says.
 */
#pragma once

#include "analyzer/load/excerpts.h"

enum {
    KP_USUAL_RECORD_LIMIT = 500000
};

struct kp_part {
    uint32_t first, end;     /* the timeline's calls; the others are only context */
    uint32_t last_unmatched; /* the highest correlation of its operations that have no call */
    int64_t horizon;         /* no operation of a later part starts before this */
};

static inline bool kp_part_has(const struct kp_part *part, const struct kp_operation *operation)
{
    return operation->call == KP_NONE
               ? operation->correlation <= part->last_unmatched
               : operation->call >= part->first && operation->call < part->end;
}

typedef void kp_part_visitor(void *context, const struct kp_part *part);

void kp_visit_parts(struct kp_timeline *timeline, const struct kp_focus *focus,
                    kp_part_visitor *visit, void *context);
