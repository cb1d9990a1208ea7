#include "analyzer/explain/probe/costs.h"

#include "analyzer/util/spread.h"
#include "analyzer/util/text.h"

#include <string.h>

enum {
    MIB = 1 << 20,
    STAMPED_LAUNCH_NS = 7000, /* see stamps.c */
    FEWEST_SAMPLES = 3,       /* so that the median is not a first, cold one */
    LIGHT_REST_DIVISOR = 4,   /* see allow_for_lighter_rests */
    BANDWIDTH_MIB = 4,        /* a smaller copy is partly latency */
    LONGEST_RECORDING_NS =
        20000, /* of recording a call; a longer one met a stack for the first time */
    LARGEST_COST_NS = 100 * 1000 * 1000, /* no true cost is near it, and sums cannot overflow */
};

const struct kp_cost_description kp_cost_descriptions[KP_COST_COUNT] = {
#define DESCRIBE(id, name, fallback, meaning) {name, meaning, fallback},
    KP_COSTS(DESCRIBE)};

const char *const kp_cost_source_names[3] = {"default", "calibration", "trace"};

static const char *calibrated(const struct kp_timeline *timeline, const char *name)
{
    size_t size = strlen(name);
    KP_EACH (property, timeline->properties)
        if (strcmp(property->key, "calibration") == 0 &&
            strncmp(property->value, name, size) == 0 && property->value[size] == '=')
            return property->value + size + 1;
    return NULL;
}

static void read_calibration(struct kp_costs *costs, const struct kp_timeline *timeline)
{
    const char *device = calibrated(timeline, "device");
    if (device && timeline->devices.count && strcmp(device, timeline->devices.items[0].name) != 0) {
        costs->other_device = device;
        return;
    }
    for (int cost = 0; cost < KP_COST_COUNT; cost++) {
        const char *text = calibrated(timeline, kp_cost_descriptions[cost].name);
        char *end;
        int64_t value = text ? strtoll(text, &end, 10) : -1;
        if (value >= 0 && value <= LARGEST_COST_NS && end != text) {
            costs->ns[cost] = value;
            costs->source[cost] = KP_FROM_CALIBRATION;
        }
    }
}

/* A calibration is of CUDA, and says nothing of other APIs. */
static void assume_events(struct kp_costs *costs, const char *driver)
{
    for (int cost = KP_COST_PROBE_CALLBACK; cost < KP_COST_COUNT; cost++)
        costs->ns[cost] = 0;
    costs->timing = strstr(driver, "PoCL") || !kp_has_prefix(driver, "OpenCL") ? KP_BY_FREE_EVENTS
                    : strstr(driver, "CUDA")                                   ? KP_BY_STAMPS
                                             : KP_BY_UNKNOWN_EVENTS;
    if (costs->timing == KP_BY_STAMPS)
        costs->ns[KP_COST_PROBE_LAUNCH] = STAMPED_LAUNCH_NS;
}

static void take_median(struct kp_costs *costs, enum kp_cost cost, kp_samples *samples)
{
    struct kp_spread spread = kp_spread_of(samples);
    if (spread.count >= FEWEST_SAMPLES) {
        costs->ns[cost] = KP_MIN(spread.median, LARGEST_COST_NS);
        costs->source[cost] = KP_FROM_TRACE;
    }
}

static void measure_bandwidth(struct kp_costs *costs, const struct kp_timeline *timeline,
                              enum kp_cost cost, unsigned direction)
{
    kp_samples per_mib = {0};
    KP_EACH (operation, timeline->operations)
        if ((operation->flags & (KP_FROM_HOST | KP_TO_HOST | KP_PINNED)) ==
                (direction | KP_PINNED) &&
            operation->bytes / MIB >= BANDWIDTH_MIB)
            KP_PUSH(per_mib, (int64_t)((double)(operation->end - operation->start) * MIB /
                                       (double)operation->bytes));
    take_median(costs, cost, &per_mib);
}

/* Deep stacks and cold caches make recording dearer in a real program than in a calibration. */
static void measure_recording(struct kp_costs *costs, const struct kp_timeline *timeline)
{
    kp_samples samples = {0};
    KP_EACH (overhead, timeline->overheads)
        if (overhead->kind == KP_OVERHEAD_RECORDING &&
            overhead->end - overhead->start <= LONGEST_RECORDING_NS)
            KP_PUSH(samples, overhead->end - overhead->start);
    take_median(costs, KP_COST_PROBE_RECORD, &samples);
}

/* The costs of resting are those of an attached CUPTI that has been switched on again, or has seen
 * a graph. Before either it costs about a quarter of that, and detached nothing. The state that
 * lasted longest counts. */
static void allow_for_lighter_rests(struct kp_costs *costs, const struct kp_timeline *timeline)
{
    if (!timeline->calls.count)
        return;
    int64_t end = timeline->calls.items[timeline->calls.count - 1].end, first_graph = end;
    KP_EACH (call, timeline->calls)
        if (call->category == KP_GRAPH_LAUNCH)
            first_graph = KP_MIN(first_graph, call->start);
    int64_t detached = 0, light = 0, heavy = 0;
    bool stopped = false, restarted = false;
    KP_EACH (change, timeline->switches) {
        bool last = change + 1 == timeline->switches.items + timeline->switches.count;
        int64_t until = last ? end : change[1].start;
        restarted |= stopped && change->level >= KP_LEVEL_TIMED;
        stopped |= change->level < KP_LEVEL_TIMED;
        if (change->level == KP_LEVEL_RESTING)
            *(change->detached                   ? &detached
              : restarted || first_graph < until ? &heavy
                                                 : &light) += until - change->end;
    }
    for (int cost = KP_COST_RESTING_LAUNCH; cost <= KP_COST_RESTING_ROUND_TRIP; cost++)
        costs->ns[cost] = detached > light + heavy
                              ? 0
                              : costs->ns[cost] / (light > heavy ? LIGHT_REST_DIVISOR : 1);
}

void kp_find_costs(struct kp_costs *costs, const struct kp_timeline *timeline)
{
    *costs = (struct kp_costs){0};
    for (int cost = 0; cost < KP_COST_COUNT; cost++)
        costs->ns[cost] = kp_cost_descriptions[cost].fallback;
    const char *driver = kp_property(timeline, "driver");
    if (driver && kp_contains_any(driver, KP_PARTS("^OpenCL", "^Vulkan", "^OpenGL", "=CPU")))
        assume_events(costs, driver);
    else
        read_calibration(costs, timeline);
    allow_for_lighter_rests(costs, timeline);
    measure_recording(costs, timeline);
    measure_bandwidth(costs, timeline, KP_COST_UPLOAD, KP_FROM_HOST);
    measure_bandwidth(costs, timeline, KP_COST_DOWNLOAD, KP_TO_HOST);
}
