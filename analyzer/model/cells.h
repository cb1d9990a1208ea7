/* A notebook's cells, which go by "cell 7" where other code goes by its file. */
#pragma once

#include "analyzer/model/timeline.h"

/* Renames the files that the trace's properties show to be cells, and keeps their lines' text. */
void kp_name_cells(struct kp_timeline *timeline);

bool kp_is_cell(const char *file);
