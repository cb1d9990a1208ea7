/* A thread's recent launches, each with the ids that it was given. Most launches repeat one. */
#pragma once

#include "preload/base/hot.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    KP_LAUNCH_SIZES = 7, /* grid, block and shared bytes */
    KP_KNOWN_LAUNCHES = 1 << 10
};

/* One cache line. Zeroed, it matches no launch that can succeed. */
struct kp_known_launch {
    _Alignas(64) uint64_t kernel;
    uint64_t place; /* the stream; for a default stream, its context is added */
    uint32_t sizes[KP_LAUNCH_SIZES];
    uint32_t generation; /* of the handles */
    uint32_t shape, stream;
};

KP_INLINE struct kp_known_launch *kp_known_launch_slot(struct kp_known_launch *slots,
                                                       const struct kp_known_launch *launch)
{
    const uint32_t *sizes = launch->sizes;
    uint32_t shape = sizes[0] + (sizes[1] << 10) + (sizes[2] << 16) + (sizes[3] << 20);
    uint64_t key = launch->kernel + launch->place + shape;
    return &slots[(key * 0x9e3779b97f4a7c15 >> 32) % KP_KNOWN_LAUNCHES];
}

KP_INLINE bool kp_is_same_launch(const struct kp_known_launch *a, const struct kp_known_launch *b)
{
    uint32_t difference = a->generation ^ b->generation;
#pragma GCC unroll 7
    for (int i = 0; i < KP_LAUNCH_SIZES; i++)
        difference |= a->sizes[i] ^ b->sizes[i];
    return !(difference | (a->kernel ^ b->kernel) | (a->place ^ b->place));
}
