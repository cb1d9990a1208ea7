/* What the calls on a buffer do not say by themselves: which release frees it, and what is mapped.
 * Both tables are bounded, and what they forget costs a record some detail and nothing else. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void kp_cl_retain_buffer(uint64_t buffer);

/* Says whether this is the program's last reference. */
bool kp_cl_release_buffer(uint64_t buffer);

struct kp_cl_mapping {
    uint64_t address, bytes;
    bool is_written;
};

void kp_cl_note_mapping(struct kp_cl_mapping mapping);

/* Forgets the mapping and returns it; all zeros if there was none. */
struct kp_cl_mapping kp_cl_end_mapping(uint64_t address);

/* Copying through a mapped buffer is how an OpenCL program uses pinned memory. */
bool kp_cl_is_mapped(uint64_t address);
