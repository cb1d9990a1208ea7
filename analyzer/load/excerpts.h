/* Which stretches of a surveyed trace are kept for the explanation. */
#pragma once

#include "analyzer/model/timeline.h"

/* Whether the run repeats short steps at an even pace, so that a little of it stands for all. */
bool kp_is_steady(const struct kp_survey *survey);

/* The start of the run, the end of its first timed window, and stretches spread evenly over the
 * rest or over the ranges of this name, around later windows where there are any. They are in
 * order, and apart. Those of a steady run may be shorter. */
kp_stretches kp_choose_excerpts(const struct kp_timeline *timeline, const char *range, bool steady,
                                struct kp_pool *pool);

/* About how many calls and operations they hold. */
size_t kp_records_in(const kp_stretches *excerpts, const struct kp_survey *survey);
