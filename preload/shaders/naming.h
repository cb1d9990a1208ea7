/* A framework's names for the shaders that it makes, which reach the API with none.
 *
 * The framework's hook says which kernel it is about to launch. The shaders that an API sees made
 * during that launch are the kernel's parts. All of this is under the registry's lock, but for
 * kp_announce_parts.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    KP_NAME_SIZE = 128,
    KP_MOST_PARTS = 256
};

/* Where the framework makes an API's calls long after the launch, the API records the launch when
 * it is told of it. */
typedef void kp_announcer(uint64_t shader, const void *caller);

struct kp_named_kernel {
    char name[KP_NAME_SIZE];
    unsigned parts;
    kp_announcer *announce; /* or NULL */
    uint64_t *shaders;      /* each part's, if there is an announcer */
};

/* The launch lasts while the function with this return slot has not returned. NULL forgets it. */
void kp_begin_naming(struct kp_named_kernel *kernel, const uintptr_t *return_slot);

/* If this thread is in such a launch, makes the shader its kernel's next part, writes the part's
 * name, and returns true. */
bool kp_name_part(char name[KP_NAME_SIZE], kp_announcer *announce, uint64_t shader);

void kp_announce_parts(const struct kp_named_kernel *kernel, const void *caller);
