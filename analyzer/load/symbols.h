/* Resolves native frames to functions and lines, from the files on this machine. */
#pragma once

#include "analyzer/model/timeline.h"

/* Gives positions to the frames that lack them; frames at one address share theirs. Modules that
 * are not `with_lines` get functions alone, which is quick however large they are. A file that is
 * missing or has been rebuilt is left unresolved, with a warning if its lines were wanted. Then it
 * adds the constructs around those lines. */
void kp_resolve_symbols(struct kp_timeline *timeline, const bool *with_lines);
