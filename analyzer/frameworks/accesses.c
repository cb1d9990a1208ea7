#include "analyzer/frameworks/accesses.h"

static bool is_part(const struct kp_matcher *matcher, ptrdiff_t at, const struct kp_call *key)
{
    const struct kp_call *call = kp_peek(matcher, at);
    bool is_next_access = call->category == key->category && call->function == key->function &&
                          (call->category == KP_LAUNCH || call->flags == key->flags);
    return call->function && call->python_stack == key->python_stack && !is_next_access;
}

/* A first access also compiles its kernel, which stays a load. Nor are the dispatches of earlier
 * launches, which it may set off, any part of it. */
void kp_mark_statement(struct kp_matcher *matcher, ptrdiff_t key, enum kp_role role)
{
    const struct kp_call *call = kp_peek(matcher, key);
    ptrdiff_t first = key, last = key;
    while (is_part(matcher, first - 1, call))
        first--;
    while (is_part(matcher, last + 1, call))
        last++;
    kp_mark_access(matcher, first, key, last, role);
    for (ptrdiff_t at = first; at <= last; at++) {
        const struct kp_call *part = &matcher->timeline->calls.items[matcher->order[at]];
        bool is_own_dispatch = at > key && call->category == KP_LAUNCH;
        if (part->category == KP_LOAD ||
            (part->category == KP_FLUSH && !is_own_dispatch &&
             matcher->timeline->functions.items[part->function].api == KP_API_OPENGL))
            matcher->roles[matcher->order[at]] = KP_ROLE_NONE;
    }
}
