/* Resolves native frames to functions and lines, from the files on this machine. */
#pragma once

#include "analyzer/model/timeline.h"

/* Gives positions to the frames that lack them, in the modules that are `wanted`. A file
 * that is missing or has been rebuilt is left unresolved, with a warning. */
void kp_resolve_symbols(struct kp_timeline *timeline, const bool *wanted);
