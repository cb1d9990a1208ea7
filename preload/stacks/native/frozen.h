/* The stack of a thread that awaits a core, whose registers the kernel does not tell.
 *
 * Its next snapshot comes microseconds after it resumes, and can be far off: a loop that watches
 * the clock ends at once. But its memory holds still meanwhile, and shows which frames of that
 * stack, or of an earlier one, were there. A call that had just returned may pass for a live one.
 */
#pragma once

#include "preload/stacks/native/snapshot.h"

enum {
    KP_FROZEN_PIECE = 4096, /* mapped wholly or not at all */
    KP_FROZEN_PIECES = 8,
    KP_RECENT_CHAINS = 32,
};

/* How a thread was when it was seen. */
struct kp_circumstances {
    uint32_t interpreted; /* the interpreter's stack, or 0 */
    bool asleep;
};

/* Of one thread. Zeroed, it knows nothing. */
struct kp_frozen {
    uint32_t count;  /* of the chains that have been added */
    uint32_t copied; /* a bit for each piece */
    uintptr_t start;
    struct kp_circumstances seen[KP_RECENT_CHAINS];
    struct kp_chain chains[KP_RECENT_CHAINS];
    unsigned char memory[KP_FROZEN_PIECES * KP_FROZEN_PIECE];
};

void kp_frozen_add(struct kp_frozen *frozen, const struct kp_chain *chain,
                   struct kp_circumstances seen);

/* Copies the thread's stack around the place where it was last seen. */
void kp_frozen_copy(struct kp_frozen *frozen, struct kp_memory_reader *reader);

/* Whether that copy has all of the chain. */
bool kp_frozen_holds(const struct kp_frozen *frozen, const struct kp_chain *chain);

/* The id of the deepest stack that it has of any recent chain that was so `seen`, or 0. */
uint32_t kp_frozen_stack(const struct kp_frozen *frozen, struct kp_circumstances seen);
