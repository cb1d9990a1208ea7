/* What the fuzz targets share. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Takes the bytes as a trace file of any format: loads it, analyses it and renders it. Its size
 * picks the window and the output format. Aborts if an account is negative. */
void fuzz_file(const uint8_t *data, size_t size);

/* How many of those files were not refused. */
extern size_t fuzz_files_loaded;
