/* The report on one process, for people. */
#pragma once

#include "analyzer/render/document.h"

void kp_put_process(struct kp_document *document, const struct kp_analysis *analysis);
