#include "preload/shaders/naming.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* The hook leaves by a jump, and an exception may end the launch. So only the stack tells whether
 * that still lasts. */
static struct {
    struct kp_named_kernel *kernel;
    pthread_t thread;
    const uintptr_t *slot;
    uintptr_t address;
} launch;

void kp_begin_naming(struct kp_named_kernel *kernel, const uintptr_t *return_slot)
{
    launch = (__typeof__(launch)){kernel, pthread_self(), return_slot, kernel ? *return_slot : 0};
}

__attribute__((no_sanitize("address"))) static bool is_in_launch(void)
{
    enum {
        DEEPEST = 1 << 20 /* bytes; farther off, the slot may be on another stack */
    };
    return launch.kernel && pthread_equal(launch.thread, pthread_self()) &&
           (uintptr_t)launch.slot - (uintptr_t)__builtin_frame_address(0) < DEEPEST &&
           *launch.slot == launch.address;
}

bool kp_name_part(char name[KP_NAME_SIZE], kp_announcer *announce, uint64_t shader)
{
    struct kp_named_kernel *kernel = launch.kernel;
    if (!is_in_launch() || kernel->parts == KP_MOST_PARTS)
        return false;
    if (announce) {
        uint64_t *longer = reallocarray(kernel->shaders, kernel->parts + 1, sizeof *longer);
        if (!longer)
            return false;
        longer[kernel->parts] = shader;
        kernel->shaders = longer;
        kernel->announce = announce;
    }
    snprintf(name, KP_NAME_SIZE, "%.100s_kernel_%u", kernel->name, kernel->parts++);
    return true;
}

void kp_announce_parts(const struct kp_named_kernel *kernel, const void *caller)
{
    for (unsigned i = 0; kernel->announce && i < kernel->parts; i++)
        kernel->announce(kernel->shaders[i], caller);
}
