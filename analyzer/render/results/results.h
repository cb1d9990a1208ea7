/* `kprobe compare`, `ref` and `sweep` in the media of document.h. */
#pragma once

#include "analyzer/render/compare/format.h"
#include "analyzer/render/document.h"

extern const struct kp_result_format kp_html_results, kp_markdown_results, kp_csv_results;

/* The one table that each of these has for CSV. */
#define KP_RESULT_SHEET "result"

void kp_put_comparison(struct kp_document *document, const struct kp_comparison *comparison);
void kp_put_league(struct kp_document *document, const struct kp_league *league);
void kp_put_sweep(struct kp_document *document, const struct kp_sweep *sweep);

/* The driver and the Python that a side ran on, if either is known. */
void kp_put_versions(struct kp_document *document, const char *label, const struct kp_side *side);

/* A tally's count, time, shape and registers. It may be NULL. */
struct kp_tally_cells {
    struct kp_cell count, time, shape, registers;
};

struct kp_tally_cells kp_tally_cells(struct kp_pool *pool, const struct kp_tally *tally);
