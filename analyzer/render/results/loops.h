/* What a report says of the program's loops. */
#pragma once

#include "analyzer/render/results/process_sheets.h"

/* "train.py:12", or for a library's loop "trainer.py:2600 under train.py:22". */
const char *kp_loop_label(struct kp_pool *pool, const struct kp_loop *loop);

/* " · loop at train.py:12", or "" if the steps are not those of a loop with a known line. */
const char *kp_describe_loop(struct kp_pool *pool, const struct kp_explanation *explanation);

/* What belongs under the heading: idle time, the spread of uneven steps, and the other loops. */
void kp_put_loops(struct kp_document *document, const struct kp_analysis *analysis);

/* What belongs under the ledger: work that only some steps do. */
void kp_put_occasions(struct kp_document *document, const struct kp_analysis *analysis);
