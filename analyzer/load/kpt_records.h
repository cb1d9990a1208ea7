/* Checks the records of a .kpt file, and adds them to a timeline. */
#pragma once

#include "analyzer/load/failure.h"
#include "analyzer/load/kpt_strings.h"
#include "analyzer/model/timeline.h"
#include "trace/reader.h"

struct kp_loader {
    struct kp_timeline *timeline;
    struct kp_string_table strings;                           /* for its owner to free */
    struct kp_map device_numbers, shape_numbers, range_names; /* likewise */
    const kp_stretches *excerpts; /* if not NULL, ranges are kept as kp_reread_ranges says */
    struct kp_call_record failure;
    int64_t least_weight; /* of the samples, once they have had to be thinned */
    bool invalid, ended;
};

/* What it takes to read the ranges of a file that had too many to hold. */
struct kp_unread_ranges {
    struct kp_string_table strings;
    uint64_t chunks;
};

/* Returns false if the records so far break the format. */
bool kp_load_batch(struct kp_loader *loader, const struct kp_batch *batch);
