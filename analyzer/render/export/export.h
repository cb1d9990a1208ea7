/* A trace's every event, for other tools. */
#pragma once

#include "analyzer/render/format.h"

extern const struct kp_format kp_perfetto_format, kp_chrome_format, kp_sqlite_format;
