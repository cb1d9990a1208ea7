/* How a runtime reads memory, so that one walk serves for the calling thread and for any other. */
#pragma once

#include "preload/stacks/evidence.h"

#include <string.h>

/* For memory that may be freed at any time. It fails where a plain read would fault. */
struct kp_memory_reader {
    bool (*copy)(struct kp_memory_reader *reader, void *out, uintptr_t address, size_t size);
    bool reads_code; /* the walk is done with the frames, and reads what changes seldom */
    bool came_late;  /* some of the frames were copied later than the rest */
    bool saw_change; /* in a frame's word while it was copied */
};

struct kp_walk {
    struct kp_memory_reader *reader; /* NULL if a thread reads its own frames, which hold still */
    struct kp_evidence *next, *end;  /* the list being made, which is given up by clearing `next` */
    bool failed;
};

/* What cannot be read comes out as zeros. */
KP_INLINE void kp_walk_copy(struct kp_walk *walk, void *out, uintptr_t address, size_t size)
{
    if (KP_LIKELY(!walk->reader)) {
        memcpy(out, (const void *)address, size);
    } else if (walk->failed || !walk->reader->copy(walk->reader, out, address, size)) {
        memset(out, 0, size);
        walk->failed = true;
    }
}

/* Whether a word that was read since the last time of asking was changing. */
KP_INLINE bool kp_walk_saw_change(struct kp_walk *walk)
{
    if (!walk->reader || !walk->reader->saw_change)
        return false;
    walk->reader->saw_change = false;
    return true;
}

#define KP_READ(type, walk, address)                        \
    __extension__({                                         \
        type value_;                                        \
        kp_walk_copy(walk, &value_, address, sizeof(type)); \
        value_;                                             \
    })

/* Reads a word on which the stack depends, and adds it to the evidence. */
KP_INLINE uintptr_t kp_walk_follow(struct kp_walk *walk, uintptr_t address)
{
    uintptr_t value = KP_READ(uintptr_t, walk, address);
    if (walk->next == walk->end)
        walk->next = NULL;
    if (walk->next)
        *walk->next++ = (struct kp_evidence){(const uintptr_t *)address, value};
    return value;
}
