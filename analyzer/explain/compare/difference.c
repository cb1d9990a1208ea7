#include "analyzer/explain/compare/difference.h"

#include <math.h>

/* A ledger and a table of the same kernels never agree exactly. */
static const double kernel_slack = 1.2;
/* Counts per step differ by less where only the window's edges do. */
static const double least_inequality = 0.05;

const char *const kp_cause_names[KP_CAUSES] = {"host", "kernel", "copy", "mixed", "none"};

static struct kp_step_ledger step_ledger_of(const struct kp_side *side)
{
    struct kp_step_ledger ledger = {0};
    double sum = 0;
    for (int account = 0; account < KP_ACCOUNT_COUNT; account++) {
        sum += side->accounts[account];
        ledger.ns[account] = llround(sum) - ledger.step_ns;
        ledger.step_ns += ledger.ns[account];
    }
    return ledger;
}

static void find_cause(struct kp_difference *difference)
{
    const int64_t *gap = difference->gap.ns;
    double total = (double)difference->gap.step_ns, *shares = difference->shares;
    difference->cause = total == 0 ? KP_CAUSE_NONE : KP_CAUSE_MIXED;
    if (total == 0)
        return;
    double queued = difference->subject->queued_latency - difference->reference->queued_latency;
    double charged = (double)gap[KP_ACCOUNT_KERNEL];
    double longer = kp_kernel_time(difference->subject) - kp_kernel_time(difference->reference);
    double own =
        fmin(fmax(charged, fmin(kernel_slack * longer, 0)), fmax(kernel_slack * longer, 0));
    if (!isnan(longer) && difference->subject->kernels.count)
        difference->exposed_ns = charged - own;
    shares[KP_CAUSE_KERNEL] = (charged - difference->exposed_ns + queued) / total;
    shares[KP_CAUSE_COPY] = (double)gap[KP_ACCOUNT_COPY] / total;
    shares[KP_CAUSE_HOST] = 1 - shares[KP_CAUSE_KERNEL] - shares[KP_CAUSE_COPY] -
                            (double)gap[KP_ACCOUNT_UNATTRIBUTED] / total;
    double largest = KP_DECISIVE_SHARE;
    for (enum kp_cause cause = 0; cause < KP_CAUSE_MIXED; cause++)
        if (shares[cause] >= largest) {
            largest = shares[cause];
            difference->cause = cause;
        }
}

static kp_pairs pair_by_name(const kp_tallies *reference, const kp_tallies *subject,
                             struct kp_pool *pool)
{
    kp_pairs pairs = {0};
    KP_EACH (tally, *reference)
        KP_PUSH_IN(pool, pairs, (struct kp_pair){tally, kp_find_tally(subject, tally->name)});
    KP_EACH (tally, *subject)
        if (!kp_find_tally(reference, tally->name))
            KP_PUSH_IN(pool, pairs, (struct kp_pair){NULL, tally});
    return pairs;
}

static double time_of(const struct kp_tally *tally)
{
    return tally && !isnan(tally->ns) ? tally->ns : 0;
}

static int by_time(const void *left, const void *right)
{
    const struct kp_pair *a = left, *b = right;
    int order = KP_ORDER(fmax(time_of(b->reference), time_of(b->subject)),
                         fmax(time_of(a->reference), time_of(a->subject)));
    return order ? order
           : a->reference != b->reference
               ? KP_ORDER((uintptr_t)a->reference, (uintptr_t)b->reference)
               : KP_ORDER((uintptr_t)a->subject, (uintptr_t)b->subject);
}

/* A side's tallies lie in one array, in the order of the step. */
static int by_place(const void *left, const void *right)
{
    const struct kp_pair *a = left, *b = right;
    return a->reference ? KP_ORDER(a->reference, b->reference) : KP_ORDER(a->subject, b->subject);
}

/* Where one side has more kernels left over, its lightest are the helpers that the other lacks. */
static kp_pairs pair_by_position(kp_pairs named, struct kp_pool *pool)
{
    kp_pairs pairs = {0}, alone[2] = {0};
    KP_EACH (pair, named) {
        kp_pairs *list = pair->reference && pair->subject ? &pairs : &alone[!pair->reference];
        KP_PUSH_IN(pool, *list, *pair);
    }
    size_t count = KP_MIN(alone[0].count, alone[1].count);
    for (int side = 0; side < 2; side++) {
        KP_SORT(alone[side], by_time);
        kp_sort(alone[side].items, count, sizeof(struct kp_pair), by_place);
        for (size_t i = count; i < alone[side].count; i++)
            KP_PUSH_IN(pool, pairs, alone[side].items[i]);
    }
    for (size_t i = 0; i < count; i++)
        KP_PUSH_IN(pool, pairs,
                   (struct kp_pair){alone[0].items[i].reference, alone[1].items[i].subject, true});
    return pairs;
}

static bool is_apart(double a, double b)
{
    return fabs(a - b) > least_inequality * fmax(a, b);
}

static bool is_unequal(const struct kp_pair *pair)
{
    return !pair->reference || !pair->subject ||
           is_apart(pair->reference->count, pair->subject->count) ||
           is_apart(pair->reference->bytes, pair->subject->bytes);
}

static kp_pairs unequal_pairs(const kp_tallies *reference, const kp_tallies *subject,
                              struct kp_pool *pool)
{
    kp_pairs all = pair_by_name(reference, subject, pool), kept = {all.items};
    KP_EACH (pair, all)
        if (is_unequal(pair))
            kept.items[kept.count++] = *pair;
    return kept;
}

void kp_subtract(struct kp_difference *difference, const struct kp_side *reference,
                 const struct kp_side *subject, struct kp_pool *pool)
{
    *difference = (struct kp_difference){reference, subject, step_ledger_of(reference),
                                         step_ledger_of(subject)};
    const struct kp_step_ledger *from = &difference->reference_ledger,
                                *to = &difference->subject_ledger;
    difference->gap.step_ns = to->step_ns - from->step_ns;
    for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
        difference->gap.ns[account] = to->ns[account] - from->ns[account];
    find_cause(difference);

    difference->kernels =
        pair_by_position(pair_by_name(&reference->kernels, &subject->kernels, pool), pool);
    KP_SORT(difference->kernels, by_time);
    difference->transfers = unequal_pairs(&reference->transfers, &subject->transfers, pool);
    difference->calls = unequal_pairs(&reference->calls, &subject->calls, pool);
    difference->call_kinds = unequal_pairs(&reference->call_kinds, &subject->call_kinds, pool);
    difference->program = kp_subtract_programs(&reference->program, &subject->program, pool);
}
