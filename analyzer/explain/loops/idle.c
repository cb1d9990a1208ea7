/* The time between two iterations in which a server has nothing to do. Samples tell what share of
 * those gaps is spent waiting for input. The rest, spread evenly, is the requests' own work. */
#include "analyzer/explain/loops/window.h"

#include "analyzer/util/spread.h"

enum {
    FEWEST_IDLE_SAMPLES = 3
};

/* The longest silence between one step's last launch or wait and the next one's first. */
struct gap {
    struct kp_step *step;
    uint32_t before, after; /* calls */
};

struct search {
    const struct kp_timeline *timeline;
    const struct kp_step_source *source;
    kp_samples running[2]; /* when a thread ran, in order; by whether it is in the loop */
    double all, outside, queued,
        fed; /* samples' weights; the last are queued while such a one ran */
    size_t idle_samples;
};

static struct gap gap_before(const struct kp_timeline *timeline, struct kp_step *step)
{
    const struct kp_call *calls = timeline->calls.items;
    uint32_t last = step[-1].end - 1;
    while (last > step[-1].first && !kp_is_beat(&calls[last]))
        last--;
    struct gap gap = {step, last, step->first};
    int64_t longest = -1;
    for (uint32_t at = last + 1; at < step->end; at++) {
        bool watches = kp_is_poll(&calls[at]) && calls[at].thread != calls[last].thread;
        if (watches)
            continue;
        if (calls[at].start - calls[last].end > longest) {
            gap = (struct gap){step, last, at};
            longest = calls[at].start - calls[last].end;
        }
        if (at >= step->first && kp_is_beat(&calls[at]))
            break;
        last = at;
    }
    return gap;
}

static bool is_in_loop(const struct kp_step_source *source, uint32_t thread)
{
    const struct kp_flow *flow = source->loops->flow;
    const struct kp_strand *strand =
        thread < flow->threads.count ? &flow->threads.items[thread] : NULL;
    return strand && strand->calls &&
           kp_loop_holds(source->loops, source->loop,
                         kp_loop_of_spot(source->loops, flow->beats.items[strand->last].spot));
}

static bool ran_beside(const kp_samples *times, const struct kp_sample *sample)
{
    int64_t near = KP_MIN(sample->weight / 2, KP_ROUND_NS);
    size_t low = 0, high = times->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (times->items[middle] < sample->time - near)
            low = middle + 1;
        else
            high = middle;
    }
    return low < times->count && times->items[low] < sample->time + near;
}

static void weigh_samples(struct search *search, uint32_t thread, struct kp_stretch time,
                          bool awaits_thread)
{
    const struct kp_timeline *timeline = search->timeline;
    for (size_t at = kp_first_sample_from(timeline, thread, time.start),
                end = kp_first_sample_from(timeline, thread, time.end);
         at < end; at++) {
        const struct kp_sample *sample = &timeline->samples.items[at];
        enum kp_input input = search->source->inputs->of_sample[at];
        if (awaits_thread && !input && sample->state == KP_THREAD_BLOCKED)
            input = KP_QUEUED_INPUT;
        if (input && ran_beside(&search->running[true], sample))
            input = KP_NO_INPUT;
        double weight = (double)sample->weight;
        search->all += weight;
        search->outside += input == KP_OUTSIDE_INPUT ? weight : 0;
        search->queued += input == KP_QUEUED_INPUT ? weight : 0;
        if (input == KP_QUEUED_INPUT && ran_beside(&search->running[false], sample))
            search->fed += weight;
        search->idle_samples += input != KP_NO_INPUT;
    }
}

/* The thread that is sampled longest starts the others. */
static uint32_t find_starter(const struct kp_timeline *timeline)
{
    size_t most = 0;
    uint32_t starter = 0;
    for (size_t first = 0, end; first < timeline->samples.count; first = end) {
        uint32_t thread = timeline->samples.items[first].thread;
        end = KP_MAX(kp_first_sample_from(timeline, thread, INT64_MAX), first + 1);
        if (end - first > most)
            most = end - first, starter = thread;
    }
    return starter;
}

/* The share of the gaps that is idle. A queue that another thread works to fill is a loader's. */
static double idle_share(struct search *search, const struct gap *gaps, size_t count)
{
    const struct kp_timeline *timeline = search->timeline;
    const struct kp_call *calls = timeline->calls.items;
    const struct kp_loop *loop = &search->source->loops->all.items[search->source->loop];
    KP_EACH (sample, timeline->samples)
        if (sample->state == KP_THREAD_RUNNING) {
            kp_samples *times = &search->running[is_in_loop(search->source, sample->thread)];
            KP_PUSH(*times, sample->time);
        }
    for (size_t i = 0; i < KP_COUNT(search->running); i++)
        kp_sort_samples(&search->running[i]);
    uint32_t starter = find_starter(timeline);
    for (const struct gap *gap = gaps; gap < gaps + count; gap++)
        weigh_samples(search, loop->per_thread ? starter : calls[gap->after].thread,
                      (struct kp_stretch){calls[gap->before].end, calls[gap->after].start},
                      loop->per_thread);
    for (size_t i = 0; i < KP_COUNT(search->running); i++)
        free(search->running[i].items);
    double idle = search->outside + (search->fed * 2 > search->queued ? 0 : search->queued);
    return search->idle_samples >= FEWEST_IDLE_SAMPLES ? idle / search->all : 0;
}

int64_t kp_cut_at_idle_time(kp_steps *steps, const struct kp_timeline *timeline,
                            const struct kp_step_source *source)
{
    KP_SCRATCH(scratch);
    const struct kp_call *calls = timeline->calls.items;
    bool may_idle = source->loops->all.items[source->loop].per_thread;
    KP_EACH (step, *steps)
        may_idle |= source->inputs->serving[calls[step->first].thread];
    if (!may_idle || !timeline->samples.count)
        return KP_UNKNOWN;
    KP_ARRAY(struct gap) gaps = {0};
    double length = 0;
    KP_EACH (step, *steps)
        if (step > steps->items && !step->opens_run) {
            const struct gap *gap = KP_PUSH_IN(&scratch, gaps, gap_before(timeline, step));
            length += (double)KP_MAX(calls[gap->after].start - calls[gap->before].end, 0);
        }
    double share = idle_share(&(struct search){timeline, source}, gaps.items, gaps.count);
    if (share <= 0)
        return KP_UNKNOWN;
    KP_EACH (gap, gaps) {
        gap->step[-1].end = gap->before + 1;
        gap->step->first = gap->after;
    }
    return (int64_t)((1 - share) * length / (double)gaps.count);
}
