/* The tables about one process. docs/formats.md lists their columns. */
#pragma once

#include "analyzer/explain/analysis.h"
#include "analyzer/render/sheet.h"

#define KP_PROCESS_SHEETS "kernels|sites|findings|ledger|calls|steps|processes"

struct kp_sheet kp_kernels_sheet(const struct kp_analysis *analysis, struct kp_pool *pool);
struct kp_sheet kp_sites_sheet(const struct kp_analysis *analysis, struct kp_pool *pool);
struct kp_sheet kp_findings_sheet(const struct kp_analysis *analysis, struct kp_pool *pool);
struct kp_sheet kp_ledger_sheet(const struct kp_analysis *analysis, struct kp_pool *pool);
struct kp_sheet kp_calls_sheet(const struct kp_analysis *analysis, struct kp_pool *pool);
struct kp_sheet kp_steps_sheet(const struct kp_analysis *analysis, struct kp_pool *pool);

/* One row, which keeps nothing of the analysis. */
struct kp_sheet kp_processes_sheet(const struct kp_analysis *analysis, struct kp_pool *pool);
