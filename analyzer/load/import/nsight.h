/* Nsight Systems' SQLite exports. They also hold the machine's environment, which is never read. */
#pragma once

#include "analyzer/load/import/builder.h"
#include "analyzer/load/import/import.h"

/* `process` may be KP_NONE if the export holds just one. */
void kp_read_nsight(struct kp_builder *builder, uint32_t process);
