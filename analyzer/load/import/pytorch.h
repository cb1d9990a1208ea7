/* The PyTorch profiler's traces, in the dialect of 2021 and in the one since. */
#pragma once

#include "analyzer/load/import/builder.h"

void kp_read_pytorch(struct kp_builder *builder, const char *path);
