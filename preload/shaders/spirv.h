/* Reads a compute shader's work-group size from SPIR-V. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How many words come before the first function: they declare all that is read here. 0 if the
 * module has no compute shader. */
size_t kp_spirv_declarations(const uint32_t *words, size_t count);

/* The values that a pipeline gives to specialisation constants. */
struct kp_specialisation {
    bool (*find)(const void *context, uint32_t id, uint32_t *value);
    const void *context;
};

/* A size that the module works out from other constants stays 0. */
void kp_spirv_block(const uint32_t *words, size_t count, const char *entry,
                    struct kp_specialisation given, uint32_t block[3]);
