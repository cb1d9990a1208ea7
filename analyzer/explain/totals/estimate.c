#include "analyzer/explain/totals/estimate.h"

enum {
    KEPT_DURATIONS = 1024 /* ten of them lie beyond the 99th percentile */
};

static void close_window(struct kp_estimate *estimate, uint64_t after,
                         struct kp_distribution *stand_ins)
{
    double pieces = (double)(estimate->before + after) / (double)estimate->timed;
    estimate->untimed_ns += pieces * (double)estimate->timed_ns;
    uint64_t count = stand_ins ? (uint64_t)(pieces * (double)estimate->parts) : 0;
    for (uint64_t i = 0; i < count; i++)
        kp_observe(stand_ins, estimate->latest.items[i * estimate->latest.count / count]);
    estimate->timed = estimate->before = estimate->parts = estimate->latest.count = 0;
    estimate->timed_ns = 0;
}

void kp_add_timed(struct kp_estimate *estimate, const struct kp_call *call, int64_t ns,
                  bool new_piece, struct kp_distribution *stand_ins)
{
    if (estimate->untimed) {
        uint64_t nearer = estimate->untimed;
        if (estimate->timed) {
            nearer = call->in_scheduled_window ? nearer / 2 : 0;
            close_window(estimate, estimate->untimed - nearer, stand_ins);
        }
        estimate->before = nearer;
        estimate->all_untimed += estimate->untimed;
        estimate->untimed = 0;
    }
    estimate->timed += new_piece;
    estimate->timed_ns += ns;
    if (stand_ins)
        *KP_AT(estimate->latest, estimate->parts % KEPT_DURATIONS) = ns;
    estimate->parts++;
}

double kp_finish_estimate(struct kp_estimate *estimate, double fallback_ns,
                          struct kp_distribution *stand_ins)
{
    if (estimate->timed)
        close_window(estimate, estimate->untimed, stand_ins);
    else
        estimate->untimed_ns = (double)estimate->untimed * fallback_ns;
    estimate->all_untimed += estimate->untimed;
    free(estimate->latest.items);
    return estimate->untimed_ns;
}
