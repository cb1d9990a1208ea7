/* `kprobe report` in the media of document.h. */
#pragma once

#include "analyzer/render/format.h"

extern const struct kp_format kp_html_format, kp_markdown_format;

/* For one of KP_PROCESS_SHEETS. */
const struct kp_format *kp_csv_format(const char *table);
