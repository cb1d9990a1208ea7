/* The data of the charts that scripts draw. There must be a window. */
#pragma once

#include "analyzer/render/document.h"

void kp_put_timeline(struct kp_document *document, const struct kp_analysis *analysis);

void kp_put_flame(struct kp_document *document, const struct kp_tree *tree);

/* The timeline, the steps across the run, and the histograms. */
void kp_put_charts(struct kp_document *document, const struct kp_analysis *analysis);
