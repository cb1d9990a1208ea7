/* The tables about one process. docs/sharing.md lists their columns. */
#pragma once

#include "analyzer/explain/tree/labels.h"
#include "analyzer/render/document.h"

#define KP_PROCESS_SHEETS "kernels|sites|findings|ledger|calls|steps|processes"

/* With the rows that the medium has room for. */
typedef struct kp_sheet kp_sheet_maker(const struct kp_analysis *analysis,
                                       const struct kp_medium *medium, struct kp_pool *pool);

kp_sheet_maker kp_kernels_sheet, kp_sites_sheet, kp_findings_sheet, kp_calls_sheet, kp_steps_sheet;

/* One row, which keeps nothing of the analysis. */
kp_sheet_maker kp_processes_sheet;

/* "1024 × 128", or "-". The shape may be NULL. */
struct kp_cell kp_shape_cell(struct kp_pool *pool, const struct kp_shape *shape,
                             bool one_of_several);
