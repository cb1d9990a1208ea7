/* What sets a subject's step apart from a reference's: two ledgers subtracted, and what each does.
 */
#pragma once

#include "analyzer/explain/compare/side.h"

enum kp_cause {
    KP_CAUSE_HOST,
    KP_CAUSE_KERNEL,
    KP_CAUSE_COPY,
    KP_CAUSE_MIXED,
    KP_CAUSE_NONE,
    KP_CAUSES
};

extern const char *const kp_cause_names[KP_CAUSES];

/* A side's step in whole nanoseconds, rounded so that the accounts still add up to it. */
struct kp_step_ledger {
    int64_t step_ns, ns[KP_ACCOUNT_COUNT];
};

/* Either may be NULL, where only the other side has it. */
struct kp_pair {
    const struct kp_tally *reference, *subject;
    bool by_position; /* kernels with different names */
};

typedef KP_ARRAY(struct kp_pair) kp_pairs;

struct kp_difference {
    const struct kp_side *reference, *subject;
    struct kp_step_ledger reference_ledger, subject_ledger, gap;
    double shares[KP_CAUSE_MIXED]; /* of the gap; one may be negative and another over 1 */
    /* The part of the kernel account's gap that comes from overlapping the host less, and not from
     * longer kernels. It is in the host's share. */
    double exposed_ns;
    enum kp_cause cause;
    kp_pairs kernels;                      /* all, most time first */
    kp_pairs transfers, calls, call_kinds; /* those that the sides do not make equally */
    struct kp_program_gap program;
};

void kp_subtract(struct kp_difference *difference, const struct kp_side *reference,
                 const struct kp_side *subject, struct kp_pool *pool);

static inline const char *kp_pair_name(const struct kp_pair *pair)
{
    return (pair->subject ? pair->subject : pair->reference)->name;
}

static inline double kp_count_of(const struct kp_tally *tally)
{
    return tally ? tally->count : 0;
}
