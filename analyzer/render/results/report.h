/* `kprobe report`: one process, or several and what they have in common. */
#pragma once

#include "analyzer/render/format.h"
#include "analyzer/render/media/media.h"

/* For one of KP_FORMAT_NAMES. `table` is one of KP_PROCESS_SHEETS, for a medium that shows one
 * table only; NULL is the first. */
struct kp_format kp_report_format(const char *name, const char *table);
