#include "analyzer/render/media/html/charts.h"

#include "analyzer/explain/totals/histograms.h"
#include "analyzer/render/media/html/markup.h"

enum {
    MOST_POINTS = 500
};

/* A point stands for a run of steps, and keeps their extremes so that no stall is hidden. */
static void put_point(yajl_gen json, const struct kp_analysis *analysis,
                      const struct kp_step *first, const struct kp_step *end, size_t *next)
{
    kp_samples lengths = {0};
    int64_t shortest = INT64_MAX, longest = 0;
    bool explained = false;
    for (const struct kp_step *step = first; step < end; step++) {
        KP_PUSH(lengths, kp_step_length(step));
        shortest = KP_MIN(shortest, kp_step_length(step));
        longest = KP_MAX(longest, kp_step_length(step));
        explained |= kp_window_holds(&analysis->explanation.window, step, next);
    }
    const int64_t fields[] = {first->start - analysis->timeline->calls.items[0].start,
                              end - first,
                              shortest,
                              kp_median_of(&lengths),
                              longest,
                              explained};
    kp_json_open_array(json, NULL);
    for (size_t i = 0; i < KP_COUNT(fields); i++)
        kp_json_integer(json, NULL, fields[i]);
    yajl_gen_array_close(json);
}

static void put_steps(struct kp_document *document, const struct kp_analysis *analysis)
{
    const struct kp_window *window = &analysis->explanation.window;
    const kp_steps *steps = &window->all_steps;
    if (steps->count < 2)
        return;
    kp_put_block(document, KP_BLOCK_SECTION, "Step time across the run",
                 analysis->timeline->survey
                     ? "As recorded, for the steps in the excerpts that were read."
                     : "As recorded, warm-up included.");
    yajl_gen json = kp_begin_chart(document->page.out, "steps");
    kp_json_integer(json, "median", window->median_step);
    kp_json_bool(json, "excerpts", analysis->timeline->survey);
    kp_json_open_array(json, "points");
    size_t each = (steps->count + MOST_POINTS - 1) / MOST_POINTS, next = 0;
    for (size_t i = 0; i < steps->count; i += each)
        put_point(json, analysis, &steps->items[i], &steps->items[KP_MIN(i + each, steps->count)],
                  &next);
    yajl_gen_array_close(json);
    kp_end_chart(document->page.out, json);
}

static void put_histogram(FILE *out, const struct kp_bins *bins)
{
    yajl_gen json = kp_begin_chart(out, "histogram");
    kp_json_string(json, "name", bins->name);
    kp_json_string(json, "meaning", bins->meaning);
    kp_json_integer(json, "median", bins->spread.median);
    kp_json_integer(json, "p99", bins->spread.p99);
    kp_json_integer(json, "low", bins->low);
    kp_json_integer(json, "high", bins->high);
    kp_json_open_array(json, "counts");
    for (int bin = 0; bin < KP_BINS; bin++)
        kp_json_integer(json, NULL, (int64_t)bins->counts[bin]);
    yajl_gen_array_close(json);
    kp_end_chart(out, json);
}

void kp_put_charts(struct kp_document *document, const struct kp_analysis *analysis)
{
    kp_put_timeline(document, analysis);
    put_steps(document, analysis);

    struct kp_bins histograms[KP_LATENCIES];
    kp_bin_latencies(histograms, analysis);
    kp_put_block(document, KP_BLOCK_SECTION, "Latencies",
                 "As recorded, over the time that the ledger covers. The time axes are "
                 "logarithmic, and their ends take in the outliers.");
    fputs("<div class=\"histograms\">\n", document->page.out);
    for (int latency = 0; latency < KP_LATENCIES; latency++)
        if (histograms[latency].spread.count)
            put_histogram(document->page.out, &histograms[latency]);
    fputs("</div>\n", document->page.out);
}
