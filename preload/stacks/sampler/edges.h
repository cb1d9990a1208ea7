/* Which calls in a sampled stack can be believed.
 *
 * Even one copy takes long enough for a short function to return and the next to be called, which
 * puts a function beneath a line that never calls it. An edge, from a position in a caller to the
 * code that it calls, is certain once it was seen while the thread had no core, and likely while it
 * holds still during the copies more often than chance allows. Dropping a sample with any other
 * edge would favour long calls, so it is cut short there: a call of under a microsecond may count
 * to its caller.
 */
#pragma once

#include "preload/stacks/runtime.h"

/* Removes the frames inward of the outermost edge that is in doubt. `was_off_core` if the thread is
 * known to have used no CPU time from before the first copy until after the last. */
void kp_cut_at_doubt(struct kp_raw_stack *stack, bool was_off_core);
