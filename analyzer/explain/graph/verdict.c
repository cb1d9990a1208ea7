#include "analyzer/explain/graph/verdict.h"

const char *const kp_verdict_names[KP_VERDICTS] = {
    "host-bound", "gpu-bound", "copy-bound", "mixed", "startup", "no-gpu-work", "unknown",
};

const char *kp_verdict_word(const struct kp_timeline *timeline, enum kp_verdict verdict)
{
    return verdict == KP_GPU_BOUND && kp_runs_on_cpu(timeline) ? "kernel-bound"
                                                               : kp_verdict_names[verdict];
}

struct kp_shares kp_shares_of(const struct kp_ledger *ledger, const struct kp_window *window)
{
    double total = (double)KP_MAX(window->duration - ledger->ns[KP_ACCOUNT_PROBE], 1);
    return (struct kp_shares){
        .host = (double)kp_host_side(ledger) / total,
        .gpu = (double)(ledger->ns[KP_ACCOUNT_KERNEL] + ledger->queued_latency) / total,
        .copy = (double)ledger->ns[KP_ACCOUNT_COPY] / total,
        .unattributed = (double)ledger->ns[KP_ACCOUNT_UNATTRIBUTED] / total,
        .communication = (double)ledger->communication / total,
        .startup = (double)ledger->startup / total,
    };
}

enum kp_verdict kp_judge(const struct kp_ledger *ledger, const struct kp_window *window)
{
    struct kp_shares shares = kp_shares_of(ledger, window);
    if (!window->loop_steps && shares.startup >= 0.5)
        return KP_STARTUP;
    if (window->unbounded)
        return KP_VERDICT_UNKNOWN;

    /* Host work that ends in a real wait for untimed kernels may not be on the critical path. */
    double hidden = kp_host_side(ledger)
                        ? shares.host * (double)ledger->overlappable / (double)kp_host_side(ledger)
                        : 0;
    double doubt = shares.unattributed + hidden;
    const double sides[] = {[KP_HOST_BOUND] = shares.host - hidden,
                            [KP_GPU_BOUND] = shares.gpu,
                            [KP_COPY_BOUND] = shares.copy};
    enum kp_verdict verdict = KP_MIXED;
    for (enum kp_verdict side = 0; side < KP_COUNT(sides); side++) {
        if (sides[side] >= KP_DECISIVE_SHARE)
            return side;
        if (sides[side] + doubt >= KP_DECISIVE_SHARE)
            verdict = KP_VERDICT_UNKNOWN;
    }
    return verdict;
}
