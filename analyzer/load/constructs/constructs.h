/* The loops and branches of the user's native code. The recorder cannot write these, since it does
 * not know the lines. */
#pragma once

#include "analyzer/model/timeline.h"

/* Adds those that bear on a frame's position, for each file that has none yet and is at hand. */
void kp_add_native_constructs(struct kp_timeline *timeline, const bool *own_modules);
