#include "analyzer/explain/host/gaps.h"

#include "analyzer/explain/host/activity.h"
#include "analyzer/explain/host/lines.h"

const char *const kp_state_names[KP_STATE_COUNT] = {"unsampled", "running", "blocked", "gil", "gc"};

enum {
    SHORTEST_BAND_NS =
        1 << 14, /* gaps are alike within bands of length, each four times the last */
};

/* A call, as far as the gap after it needs it. */
struct edge {
    int64_t end;
    uint64_t key;
    struct kp_raw_stacks stacks;
    uint32_t thread;
};

struct kp_gap_thread {
    struct edge last;        /* its `end` is 0 if there is none */
    size_t first, next, end; /* among the timeline's samples; `next` is not before `last` */
    bool submits;
};

/* A sample in a gap. One sample may lie in a thread's own gap and in a hand-over. */
struct kp_hit {
    uint64_t place, next; /* the latter is the stack key of the call after it */
    struct kp_stretch gap;
    uint32_t sample, seen;
    struct kp_raw_stacks before, after;
};

static int band_of(int64_t length)
{
    return length < SHORTEST_BAND_NS ? 0 : (65 - __builtin_clzll(length / SHORTEST_BAND_NS)) / 2;
}

/* A hand-over is unlike a thread's own gap between the same calls. */
static uint64_t key_before(const struct kp_call *before, const struct kp_call *after)
{
    return kp_stack_key(before) + (before->thread != after->thread);
}

uint64_t kp_gap_key(const struct kp_timeline *timeline, uint32_t after, uint32_t call)
{
    const struct kp_call *calls = timeline->calls.items;
    if (after == KP_NONE)
        return kp_stack_key(&calls[call]);
    return kp_mix(kp_mix(key_before(&calls[after], &calls[call]), kp_stack_key(&calls[call])),
                  band_of(calls[call].start - calls[after].end));
}

static uint32_t number_activity(struct kp_gaps *gaps, struct kp_activity activity)
{
    uint64_t key =
        kp_mix(kp_mix((uint64_t)activity.stack << 32 | activity.site, (uintptr_t)activity.package),
               kp_mix((uint64_t)activity.blame.stack << 32 | activity.blame.line,
                      activity.state << 3 | activity.in_framework << 2 | activity.ends_call << 1 |
                          activity.begins_call));
    uint32_t number = kp_map_number(&gaps->seen_numbers, key);
    if (number > gaps->seen.count)
        KP_PUSH(gaps->seen, activity);
    return number - 1;
}

/* The other thread's sample from the same round, or NULL. */
static const struct kp_sample *sample_beside(const struct kp_timeline *timeline, uint32_t thread,
                                             const struct kp_sample *sample)
{
    const struct kp_sample *samples = timeline->samples.items, *nearest = NULL;
    size_t next = kp_first_sample_from(timeline, thread, sample->time);
    int64_t distance = KP_MIN(sample->weight / 2, KP_ROUND_NS);
    for (size_t i = next - (next > 0); i <= next && i < timeline->samples.count; i++)
        if (samples[i].thread == thread && llabs(samples[i].time - sample->time) <= distance) {
            nearest = &samples[i];
            distance = llabs(nearest->time - sample->time);
        }
    return nearest;
}

static bool is_sampled(const struct kp_gaps *gaps, uint32_t thread)
{
    return gaps->threads.items[thread].first < gaps->threads.items[thread].end;
}

/* Two threads have a part in a hand-over, and in a helper's gap. While one of them sleeps, the time
 * is the other's; while both do, the leader's. `partner` is KP_NONE for any other gap. */
static void note_gap(struct kp_gaps *gaps, const struct edge *before, uint32_t index,
                     uint32_t partner)
{
    const struct kp_timeline *timeline = gaps->stacks->timeline;
    const struct kp_call *call = &timeline->calls.items[index];
    const struct kp_sample *samples = timeline->samples.items;
    bool swapped = partner != KP_NONE && !is_sampled(gaps, call->thread);
    uint32_t thread = swapped ? partner : call->thread, other = swapped ? call->thread : partner;
    const struct kp_gap_thread *own = &gaps->threads.items[thread];
    size_t at =
        thread == before->thread ? own->next : kp_first_sample_from(timeline, thread, before->end);
    for (; at < own->end && samples[at].time < call->start; at++) {
        struct kp_surroundings around = {before->stacks,
                                         kp_raw_stacks_of(timeline, gaps->sites, index),
                                         call->start - before->end};
        uint32_t helper = around.after.waiter    ? call->thread
                          : around.before.waiter ? before->thread
                                                 : KP_NONE;
        uint32_t waiter = around.after.waiter ? around.after.waiter : around.before.waiter;
        const struct kp_sample *sample = &samples[at];
        bool sleeps = sample->state == KP_THREAD_BLOCKED && other != KP_NONE;
        const struct kp_sample *beside = sleeps ? sample_beside(timeline, other, sample) : NULL;
        if (beside && (beside->state != KP_THREAD_BLOCKED || thread == helper))
            sample = beside;
        /* That a helper sleeps says nothing, also while it hands over to another. */
        uint32_t leader = kp_leader_of(gaps->waiters, sample->thread);
        if (waiter && sample->state == KP_THREAD_BLOCKED && leader != KP_NONE &&
            is_sampled(gaps, leader) && !(sample = sample_beside(timeline, leader, sample)))
            continue;
        /* An idle helper's gap holds its leader's work, which the leader's own calls bound. */
        struct kp_surroundings bounds = around;
        if (before->thread == call->thread && sample->thread != call->thread &&
            gaps->threads.items[sample->thread].last.end)
            bounds.before = gaps->threads.items[sample->thread].last.stacks;
        struct kp_activity activity = {0};
        /* A leader that waits for a helper with no samples says nothing of what that does. */
        if (!sleeps || other != helper || is_sampled(gaps, other) || sample->python_stack != waiter)
            activity = kp_activity_of(gaps, sample, sample->thread == helper ? waiter : 0, &bounds);
        KP_PUSH(gaps->hits, (struct kp_hit){kp_mix(before->key + (before->thread != call->thread),
                                                   kp_stack_key(call)),
                                            kp_stack_key(call),
                                            {before->end, call->start},
                                            (uint32_t)at,
                                            number_activity(gaps, activity),
                                            around.before,
                                            around.after});
    }
}

void kp_note_gaps(struct kp_gaps *gaps, const struct kp_part *part)
{
    const struct kp_timeline *timeline = gaps->stacks->timeline;
    if (!timeline->samples.count)
        return;
    for (uint32_t i = (uint32_t)gaps->threads.count; i < timeline->threads.count; i++) {
        size_t first = kp_first_sample_from(timeline, i, INT64_MIN);
        KP_PUSH(gaps->threads,
                (struct kp_gap_thread){
                    .first = first, first, kp_first_sample_from(timeline, i, INT64_MAX)});
    }
    const struct kp_sample *samples = timeline->samples.items;
    for (uint32_t i = part->first; i < part->end; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        struct kp_gap_thread *thread = &gaps->threads.items[call->thread];
        struct kp_raw_stacks stacks = kp_raw_stacks_of(timeline, gaps->sites, i);
        if (call->resumes)
            KP_EACH (each, gaps->threads)
                each->last.end = 0;
        thread->submits = thread->submits || kp_submits(call);
        if (thread->submits && gaps->latest && gaps->latest - 1 != call->thread) {
            const struct edge *last = &gaps->threads.items[gaps->latest - 1].last;
            if (last->end)
                note_gap(gaps, last, i, last->thread);
        }
        bool hit =
            thread->next < thread->end ? samples[thread->next].time < call->start : stacks.waiter;
        if (thread->last.end && hit)
            note_gap(gaps, &thread->last, i,
                     stacks.waiter ? kp_leader_of(gaps->waiters, call->thread) : KP_NONE);
        thread->last = (struct edge){call->end, kp_stack_key(call), stacks, call->thread};
        while (thread->next < thread->end && samples[thread->next].time < call->end)
            thread->next++;
        gaps->latest = thread->submits ? call->thread + 1 : gaps->latest;
    }
}

static bool is_in_recorder(const struct kp_stacks *stacks, uint32_t stack)
{
    for (; stacks->frames.items[stack].module; stack = stacks->frames.items[stack].caller)
        if (kp_is_recorder(stacks->frames.items[stack].module))
            return true;
    return false;
}

/* From the first call of the loop's steady steps, which may be long before the device gets to them.
 */
static struct kp_stretch extent_of(const struct kp_timeline *timeline,
                                   const struct kp_window *window)
{
    const struct kp_step *first = window->steps.items, *last = first + window->steps.count - 1;
    struct kp_stretch extent = {KP_MIN(first->start, timeline->calls.items[first->first].start),
                                last->finish};
    KP_EACH (stretch, window->extent)
        extent = (struct kp_stretch){KP_MIN(extent.start, stretch->start),
                                     KP_MAX(extent.end, stretch->end)};
    return extent;
}

static void mark_compiling(const struct kp_stacks *stacks, struct kp_mixture *mixture)
{
    KP_EACH (activity, mixture->activities)
        if (stacks->frames.items[activity->stack].compiling)
            mixture->compiler = activity;
    KP_EACH (activity, mixture->activities)
        activity->compiles = stacks->frames.items[activity->stack].compiling ||
                             (mixture->compiler && activity->site == mixture->compiler->site &&
                              activity->in_framework);
}

void kp_pool_gaps(struct kp_gaps *gaps, const struct kp_window *window)
{
    if (!gaps->hits.count)
        return;
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(places);
    const struct kp_timeline *timeline = gaps->stacks->timeline;
    const bool *own_work = kp_find_own_samples(timeline, &scratch);
    struct kp_stretch extent = extent_of(timeline, window);
    KP_EACH (hit, gaps->hits) {
        const struct kp_activity *seen = &gaps->seen.items[hit->seen];
        if (own_work[hit->sample] || hit->gap.end < extent.start || hit->gap.start > extent.end ||
            is_in_recorder(gaps->stacks, seen->stack) ||
            (seen->state == KP_BLOCKED && kp_map_get(&window->idle_before, hit->next)))
            continue;
        int64_t length = hit->gap.end - hit->gap.start;
        uint32_t number =
            kp_map_number(&gaps->mixture_numbers, kp_mix(hit->place, band_of(length)));
        struct kp_mixture *mixture = KP_AT(gaps->mixtures, number - 1);
        uint64_t key = (uint64_t)number << 32 | hit->seen;
        if (!kp_map_get(&places, key)) {
            KP_PUSH(mixture->activities, *seen);
            kp_map_put(&places, key, (uint32_t)mixture->activities.count);
        }
        struct kp_activity *activity = &mixture->activities.items[kp_map_get(&places, key) - 1];
        activity->share += (double)timeline->samples.items[hit->sample].weight;
        activity->samples++;
        double position = (double)(timeline->samples.items[hit->sample].time - hit->gap.start) /
                          (double)KP_MAX(length, 1);
        activity->position += (position - activity->position) / activity->samples;
        /* Another profiler may have stacks only inside operators. */
        mixture->placed += timeline->tool ? gaps->sites->all.items[seen->site].position.file != NULL
                                          : seen->stack != 0;
        mixture->samples++;
        mixture->before = hit->before;
        mixture->after = hit->after;
        mixture->length += (double)length;
    }
    KP_EACH (mixture, gaps->mixtures) {
        double total = 0;
        KP_EACH (activity, mixture->activities)
            total += activity->share;
        KP_EACH (activity, mixture->activities)
            activity->share /= total;
        mixture->length /= (double)mixture->samples;
        mark_compiling(gaps->stacks, mixture);
    }
}

void kp_gaps_deinit(struct kp_gaps *gaps)
{
    free(gaps->threads.items);
    free(gaps->hits.items);
    free(gaps->seen.items);
    kp_map_deinit(&gaps->seen_numbers);
    kp_map_deinit(&gaps->mixture_numbers);
    KP_EACH (mixture, gaps->mixtures)
        free(mixture->activities.items);
    free(gaps->mixtures.items);
}

static const struct kp_mixture *mixture_at(const struct kp_gaps *gaps, uint64_t before,
                                           uint64_t after, int64_t length)
{
    uint64_t place = kp_mix(before, after);
    /* Like gaps may lie just over the edge of the band. */
    const int64_t lengths[] = {length, length / 2, length * 2};
    for (size_t i = 0; i < KP_COUNT(lengths); i++) {
        uint32_t number = kp_map_get(&gaps->mixture_numbers, kp_mix(place, band_of(lengths[i])));
        const struct kp_mixture *mixture = number ? &gaps->mixtures.items[number - 1] : NULL;
        if (mixture &&
            (!i || (mixture->length < 2 * (double)length && 2 * mixture->length > (double)length)))
            return mixture;
    }
    return NULL;
}

const struct kp_mixture *kp_mixture_between(const struct kp_gaps *gaps, uint64_t before,
                                            uint64_t after, int64_t length)
{
    const struct kp_mixture *own = mixture_at(gaps, before, after, length);
    return own ? own : mixture_at(gaps, before + 1, after, length); /* or else a hand-over */
}

const struct kp_mixture *kp_mixture_of(const struct kp_gaps *gaps, uint32_t after, uint32_t call)
{
    if (!gaps->mixtures.count || after == KP_NONE)
        return NULL;
    const struct kp_call *calls = gaps->stacks->timeline->calls.items;
    return mixture_at(gaps, key_before(&calls[after], &calls[call]), kp_stack_key(&calls[call]),
                      calls[call].start - calls[after].end);
}

double kp_share_in_state(const struct kp_mixture *mixture, enum kp_state state)
{
    double share = 0;
    KP_EACH (activity, mixture->activities)
        share += activity->state == state ? activity->share : 0;
    return share;
}

const struct kp_activity *kp_main_activity(const struct kp_mixture *mixture, enum kp_state state)
{
    const struct kp_activity *largest = NULL;
    KP_EACH (activity, mixture->activities)
        if (activity->stack && activity->state == state &&
            (!largest || activity->share > largest->share))
            largest = activity;
    return largest;
}
