#include "analyzer/explain/totals/histograms.h"

#include <math.h>

enum {
    SHORTEST_NS = 50,     /* about two readings of the clock */
    OUTLIERS_ONE_IN = 500 /* at each end; they would squeeze the rest into one bin */
};

static void fill(struct kp_bins *bins, kp_samples *samples)
{
    if (samples->count) {
        kp_sort_samples(samples);
        size_t outliers = samples->count / OUTLIERS_ONE_IN;
        bins->low = KP_MAX(samples->items[outliers] / 10 * 9, SHORTEST_NS);
        bins->high =
            KP_MAX(samples->items[samples->count - 1 - outliers], bins->low + bins->low / 2);
    }
    KP_EACH (sample, *samples) {
        double place = log((double)KP_MAX(*sample, bins->low) / (double)bins->low) /
                       log((double)bins->high / (double)bins->low);
        bins->counts[(size_t)fmin(place * KP_BINS, KP_BINS - 1)]++;
    }
    bins->spread = kp_spread_of(samples);
}

static void sample_launch(kp_samples *samples, const struct kp_timeline *timeline,
                          const struct kp_call *call, const bool *idle)
{
    KP_PUSH(samples[KP_LATENCY_CALL], call->end - call->start);
    if (call->operation == KP_NONE)
        return;
    int64_t start = timeline->operations.items[call->operation].start;
    KP_PUSH(samples[KP_LATENCY_QUEUED], start - call->end);
    if (idle[call->operation])
        KP_PUSH(samples[KP_LATENCY_TO_START], start - call->start);
    KP_EACH_OPERATION (at, timeline, call) {
        const struct kp_operation *operation = &timeline->operations.items[at];
        if (operation->kind == KP_OPERATION_KERNEL)
            KP_PUSH(samples[KP_LATENCY_KERNEL], operation->end - operation->start);
    }
}

void kp_bin_latencies(struct kp_bins histograms[KP_LATENCIES], const struct kp_analysis *analysis)
{
    static const char *const names[KP_LATENCIES][2] = {
        {"call", "time in a launch call"},
        {"to start", "call entry to kernel start, on an idle stream"},
        {"queued", "call return to kernel start"},
        {"kernel", "a kernel on the device"},
        {"blocked", "time in a call that waits for the device"},
        {"between calls", "from one driver call to its thread's next"},
    };
    KP_SCRATCH(scratch);
    const struct kp_timeline *timeline = analysis->timeline;
    const bool *idle = kp_find_idle_starts(timeline, &scratch);
    const struct kp_call **latest =
        KP_NEW(&scratch, const struct kp_call *, timeline->threads.count);
    kp_samples samples[KP_LATENCIES] = {0};
    uint32_t unbroken_from = 0, expected = 0;
    KP_EACH_CALL (index, &analysis->explanation.window) {
        const struct kp_call *call = &timeline->calls.items[index], *before = latest[call->thread];
        unbroken_from = index == expected ? unbroken_from : index;
        expected = index + 1;
        if (before && before >= &timeline->calls.items[unbroken_from])
            KP_PUSH(samples[KP_LATENCY_BETWEEN], call->start - before->end);
        latest[call->thread] = call;
        if (kp_took_effect(call) &&
            (call->category == KP_LAUNCH || call->category == KP_GRAPH_LAUNCH))
            sample_launch(samples, timeline, call, idle);
        else if (kp_took_effect(call) && kp_blocks(call))
            KP_PUSH(samples[KP_LATENCY_BLOCKED], call->end - call->start);
    }
    for (int latency = 0; latency < KP_LATENCIES; latency++) {
        histograms[latency] =
            (struct kp_bins){.name = names[latency][0], .meaning = names[latency][1]};
        fill(&histograms[latency], &samples[latency]);
    }
}
