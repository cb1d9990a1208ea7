/* The report on one process, for people. */
#pragma once

#include "analyzer/render/format.h"
#include "analyzer/render/results/process_sheets.h"

/* `views` is NULL for the usual report. */
void kp_put_process(struct kp_document *document, const struct kp_analysis *analysis,
                    const struct kp_views *views);

/* "python sim.py · NVIDIA H200" */
const char *kp_describe_process(struct kp_pool *pool, const struct kp_analysis *analysis);

/* The answer, in its three parts. There must be a window. */
void kp_put_verdict(struct kp_document *document, const struct kp_analysis *analysis);
void kp_put_findings(struct kp_document *document, const struct kp_analysis *analysis);
void kp_put_ledger(struct kp_document *document, const struct kp_analysis *analysis);

kp_sheet_maker kp_ledger_sheet;
