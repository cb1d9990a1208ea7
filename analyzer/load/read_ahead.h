/* Reads a trace with a second thread that decompresses and decodes ahead of the visitor. */
#pragma once

#include "trace/reader.h"

/* As kp_read_trace. The visitor runs on the calling thread. */
struct kp_read_result kp_read_ahead(FILE *file, kp_visitor *visit, void *context);
