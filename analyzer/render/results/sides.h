/* What the descriptions of a comparison, a league and a sweep share. */
#pragma once

#include "analyzer/render/results/results.h"
#include "analyzer/util/text.h"

/* The one table that each of these has for CSV. */
#define KP_RESULT_SHEET "result"

void kp_put_comparison(struct kp_document *document, const struct kp_comparison *comparison);
void kp_put_league(struct kp_document *document, const struct kp_league *league);
void kp_put_native(struct kp_document *document, const struct kp_native *native);
void kp_put_sweep(struct kp_document *document, const struct kp_sweep *sweep);

/* The driver and the Python that a side ran on, if either is known. */
void kp_put_versions(struct kp_document *document, const char *label, const struct kp_side *side);

/* "91% of it on the host", for a difference that has a cause. */
const char *kp_describe_cause(struct kp_pool *pool, const struct kp_difference *difference);

/* Opens up the gap in `program`, if it is a notable part of the whole. The labels are the
 * reference's and the subject's. */
void kp_put_program_gap(struct kp_document *document, const struct kp_difference *difference,
                        const char *const labels[2]);

/* "Skipped", or "Failed", and what was; then the reason. */
void kp_put_absence(struct kp_document *document, enum kp_outcome outcome, const char *subject,
                    const char *reason);

/* A tally's count, time, shape and registers. It may be NULL. */
struct kp_tally_cells {
    struct kp_cell count, time, shape, registers;
};

struct kp_tally_cells kp_tally_cells(struct kp_pool *pool, const struct kp_tally *tally);
