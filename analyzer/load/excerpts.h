/* Which stretches of a surveyed trace are kept for the explanation. */
#pragma once

#include "analyzer/model/timeline.h"

/* What is to be explained. */
struct kp_focus {
    const char *range;      /* the name of the ranges, or NULL */
    struct kp_stretch time; /* of the loop; all zero for the whole run */
    double share;           /* of the run's calls, in one of its steps */
    kp_stretches others;    /* loops of which a few steps are wanted too */
    bool sparing;           /* a little of a steady run may stand for all of it */
};

/* Whether the run repeats short steps at an even pace, so that a little of it stands for all. */
bool kp_is_steady(const struct kp_survey *survey, const struct kp_focus *focus);

/* The start of the run, the end of its first timed window, and stretches spread evenly over the
 * focus, around later windows where there are any. They are in order, and apart. Those of a steady
 * run may be shorter. */
kp_stretches kp_choose_excerpts(const struct kp_timeline *timeline, const struct kp_focus *focus,
                                bool steady, struct kp_pool *pool);

/* About how many calls and operations they hold. */
size_t kp_records_in(const kp_stretches *excerpts, const struct kp_survey *survey);
