/* What a trace lacks could break any budget or limit, so no gate passes one with lost records. */
#pragma once

#include "analyzer/model/timeline.h"

/* For a trace that has been opened. Says what was lost, if anything, and returns an exit status. */
int kp_refuse_losses(const struct kp_timeline *timeline);
