/* The native frames that the trace keeps of one stack, gathered from the innermost outward.
 *
 * The inner ones say what is being done, and the outer ones for which loop, so a deep stack loses
 * its middle. Wherever frames are missing, the trace has one frame called "...", with no module.
 */
#pragma once

#include "preload/base/id_cache.h"
#include "preload/stacks/generated.h"

#include <stdbool.h>

enum {
    KP_TRAIL_END = 32 /* frames kept at either end */
};

struct kp_native_frame {
    uint64_t address; /* a return address, less the module's load bias */
    uint32_t module;  /* KP_GENERATED; or 0 for other generated code, which is left out */
};

/* Only `depth` needs to be zeroed. */
struct kp_trail {
    uint32_t depth;
    struct kp_native_frame frames[2 * KP_TRAIL_END]; /* the second half is a ring */
};

static inline uint32_t kp_trail_index(uint32_t depth)
{
    return depth < KP_TRAIL_END ? depth : KP_TRAIL_END + depth % KP_TRAIL_END;
}

static inline void kp_trail_add(struct kp_trail *trail, struct kp_native_frame frame)
{
    /* Beyond a compiled language's first frame, only its own say anything. */
    bool is_beyond =
        trail->depth && trail->frames[kp_trail_index(trail->depth - 1)].module == KP_GENERATED;
    if (frame.module == KP_GENERATED || (frame.module && !is_beyond))
        trail->frames[kp_trail_index(trail->depth++)] = frame;
}

/* The stack's id in the trace. Unless it is `whole`, it goes on beyond its last frame. */
uint32_t kp_trail_id(const struct kp_trail *trail, bool whole, struct kp_id_cache *ids);
