/* How a stack is known again without a walk: by words of memory that still hold what they held.
 *
 * The words are in an order in which each can be read safely if all before it have matched. Since
 * their addresses are known beforehand, the processor reads many at once.
 */
#pragma once

#include "preload/base/hot.h"

#include <stdbool.h>
#include <stdint.h>

struct kp_evidence {
    const uintptr_t *word;
    uintptr_t value;
};

static inline struct kp_evidence kp_evidence_at(const void *word)
{
    return (struct kp_evidence){word, *(const uintptr_t *)word};
}

/* What follows a list. It cannot match if the first word has, so a check needs no count. */
static inline struct kp_evidence kp_evidence_end(const struct kp_evidence *first)
{
    return (struct kp_evidence){first->word, ~first->value};
}

/* A list begins with a call's return slot, `innermost`. A zeroed one does not hold. */
KP_INLINE bool kp_evidence_holds(const struct kp_evidence *list, uint32_t count,
                                 const uintptr_t *innermost)
{
    if (KP_UNLIKELY(list->word != innermost))
        return false;
    const struct kp_evidence *item = list;
    while (*item->word == item->value)
        item++;
    return KP_LIKELY(item == list + count);
}
