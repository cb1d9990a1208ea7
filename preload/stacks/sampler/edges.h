/* Which calls in a sampled stack can be believed.
 *
 * Even one copy takes long enough for a short function to return and the next to be called, which
 * puts a function beneath a line that never calls it. An edge, from a position in a caller to the
 * code that it calls, is certain once it was seen while the thread stood still, and likely if it
 * has mostly held still while it was copied. Dropping a sample with any other edge would favour
 * long calls, so it is cut short there: a call of under a microsecond may count to its caller.
 */
#pragma once

#include "preload/stacks/runtime.h"

/* Removes the frames inward of the outermost edge that is in doubt. */
void kp_cut_at_doubt(struct kp_raw_stack *stack);
