/* The critical path by stack: as a call tree, and beside the user's source. */
#pragma once

#include "analyzer/render/document.h"
#include "analyzer/render/format.h"

/* In place of the usual report's ledger and tables. */
void kp_put_views(struct kp_document *document, const struct kp_analysis *analysis,
                  const struct kp_views *views);

/* Within the usual report, for a medium that draws flame graphs. */
void kp_put_flame_and_source(struct kp_document *document, const struct kp_analysis *analysis);
