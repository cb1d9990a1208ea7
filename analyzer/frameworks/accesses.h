/* What a call does in a scalar access, and the means to match one among a thread's calls. */
#pragma once

#include "analyzer/model/sites.h"

enum {
    KP_SCALAR_BYTES = 64,      /* a cache line: a small vector or matrix counts as one value */
    KP_LONGEST_PATTERN = 4096, /* calls; a kernel may make two for each of its loops */
};

enum kp_role {
    KP_ROLE_NONE,
    KP_ROLE_READ, /* exactly one call of each access is its READ or WRITE */
    KP_ROLE_WRITE,
    KP_ROLE_READ_PART,
    KP_ROLE_WRITE_PART,
    KP_ROLE_ARGUMENTS, /* uploads a kernel's arguments: part of launching it */
    KP_ROLE_FILL,      /* sets one value without stalling the host, so it is no scalar access */
};

static inline bool kp_is_scalar_role(uint8_t role)
{
    return role >= KP_ROLE_READ && role <= KP_ROLE_WRITE_PART;
}

/* One thread's calls, in order. Positions index `order`. */
struct kp_matcher {
    const struct kp_timeline *timeline;
    const struct kp_sites *sites;
    const uint32_t *site_of_call;
    const struct kp_accessor **accessors; /* by shape; NULL for an ordinary kernel */
    uint8_t *roles;
    const uint32_t *order;
    ptrdiff_t count;
    uint32_t site; /* of the access being matched */
};

static inline bool kp_is_single(const uint32_t *sizes)
{
    return sizes[0] == 1 && sizes[1] == 1 && sizes[2] == 1;
}

/* The call at this position if it could still join the access, else a call that matches nothing. */
static inline const struct kp_call *kp_peek(const struct kp_matcher *matcher, ptrdiff_t at)
{
    static const struct kp_call nothing;
    if (at < 0 || at >= matcher->count)
        return &nothing;
    uint32_t index = matcher->order[at];
    return matcher->roles[index] || matcher->site_of_call[index] != matcher->site
               ? &nothing
               : &matcher->timeline->calls.items[index];
}

static inline void kp_mark_access(struct kp_matcher *matcher, ptrdiff_t first, ptrdiff_t key,
                                  ptrdiff_t last, enum kp_role role)
{
    for (ptrdiff_t at = first; at <= last; at++)
        matcher->roles[matcher->order[at]] =
            role == KP_ROLE_READ ? KP_ROLE_READ_PART : KP_ROLE_WRITE_PART;
    matcher->roles[matcher->order[key]] = (uint8_t)role;
}

/* Marks the call at `key`, and those around it that the same Python statement makes. For the APIs
 * in which an access is many calls that follow no pattern. */
void kp_mark_statement(struct kp_matcher *matcher, ptrdiff_t key, enum kp_role role);

static inline enum kp_api kp_api_at(const struct kp_matcher *matcher, ptrdiff_t at)
{
    return matcher->timeline->functions.items[kp_peek(matcher, at)->function].api;
}

static inline bool kp_is_small_copy(const struct kp_call *call, unsigned direction)
{
    return call->category == KP_COPY && call->bytes && call->bytes <= KP_SCALAR_BYTES &&
           (call->flags & (KP_FROM_HOST | KP_TO_HOST | KP_BATCH)) == direction;
}

static inline bool kp_is_async(const struct kp_call *call, enum kp_category category)
{
    return call->category == category && (call->flags & KP_ASYNC);
}

/* The last position of the wait that follows `at`: a synchronise or a run of polls. */
static inline ptrdiff_t kp_through_wait(const struct kp_matcher *matcher, ptrdiff_t at)
{
    while (kp_is_poll(kp_peek(matcher, at + 1)) && kp_peek(matcher, at + 1)->failed)
        at++;
    if (kp_is_poll(kp_peek(matcher, at + 1)))
        at++;
    return kp_is_sync(kp_peek(matcher, at + 1)) ? at + 1 : at;
}
