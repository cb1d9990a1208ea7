/* Checks the records of a .kpt file, and adds them to a timeline. */
#pragma once

#include "analyzer/load/failure.h"
#include "analyzer/model/timeline.h"
#include "trace/reader.h"

struct kp_loader {
    struct kp_timeline *timeline;
    KP_ARRAY(const char *) strings; /* in the order of the file's ids; for its owner to free */
    struct kp_map device_numbers;   /* likewise */
    struct kp_call_record failure;
    int64_t least_weight; /* of the samples, once they have had to be thinned */
    bool invalid, ended;
};

/* Returns false if the records so far break the format. */
bool kp_load_batch(struct kp_loader *loader, const struct kp_batch *batch);
