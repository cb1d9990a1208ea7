/* Chooses, from each call's stacks, the line that the user would want to see. */
#pragma once

#include "analyzer/model/sites.h"

/* Fills `of_call` for the calls that the timeline now holds. Sites keep their numbers. */
void kp_find_sites(struct kp_sites *sites, struct kp_timeline *timeline);
