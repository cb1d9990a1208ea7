/* A trace's every event, or its critical path's stacks, for other tools. */
#pragma once

#include "analyzer/render/format.h"

extern const struct kp_format kp_perfetto_format, kp_chrome_format, kp_sqlite_format;
extern const struct kp_format kp_folded_format, kp_speedscope_format;
