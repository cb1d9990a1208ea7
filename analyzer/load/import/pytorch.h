/* The PyTorch profiler's traces, in the dialect of 2021 and in the one since. */
#pragma once

#include "analyzer/load/import/builder.h"
#include "analyzer/load/import/import.h"

/* Reads until it can tell, and refuses all but a trace that is sound so far. */
enum kp_relevance kp_examine_pytorch(struct kp_builder *builder);

void kp_read_pytorch(struct kp_builder *builder);
