#include "analyzer/explain/host/waiters.h"

#include "analyzer/explain/host/lines.h"
#include "analyzer/util/text.h"

#include <string.h>

enum {
    /* A sample of a running leader tells what it was doing only so long before or after. */
    NEAR_NS = 100 * 1000,
    MOST_READS = 8, /* that are told apart between two calls of a leader */
};

enum kind {
    UNSEEN,
    LEADS,    /* Python started the thread */
    HAS_LINE, /* something else did, but it has called the user's code */
    HELPS,
};

/* A call of a leader's. With no stack, there is none. */
struct bound {
    int64_t time;
    uint32_t stack;
};

struct kp_lead {
    bool leads;
    uint32_t leader;      /* of a helper, plus one */
    struct bound carried; /* the last call before the next part */
};

/* Helpers' calls between like calls of a leader. */
struct kp_wait {
    uint32_t bounded; /* the stack that those calls imply, or 0 */
    uint32_t wider;   /* the wait that it is part of, plus one */
    uint32_t best;    /* the leading vote, plus one */
    double weight;
};

/* For one site. */
struct kp_vote {
    uint32_t stack;
    double weight, heaviest;
};

struct search {
    struct kp_waiters *waiters;
    struct kp_sites *sites;
    struct kp_stacks *stacks;
    const struct kp_timeline *timeline;
};

static const struct kp_position *position_of(const struct kp_timeline *timeline, uint32_t frame)
{
    static const struct kp_position none;
    const struct kp_frame *known = &timeline->frames.items[frame];
    return known->position_count ? &timeline->positions.items[known->first_position] : &none;
}

static enum kind kind_of(struct search *search, uint32_t stack)
{
    uint8_t *kind = &search->waiters->kinds.items[stack];
    if (*kind != UNSEEN)
        return *kind;
    bool has_line = false, from_top = false;
    for (int depth = 0; stack && depth < KP_MOST_FRAMES; depth++) {
        const struct kp_position *position = position_of(search->timeline, stack);
        stack = search->timeline->frames.items[stack].caller;
        if (!position->file)
            continue;
        const char *function = position->function ? position->function : "";
        if (kp_contains_any(function, KP_PARTS("^_bootstrap", "._bootstrap")))
            return *kind = LEADS;
        struct kp_code code = kp_python_code(search->stacks, position->file);
        has_line |= code.owner >= KP_OWNER_ANONYMOUS;
        /* A helper also runs a module's top level, when it imports or compiles something. */
        from_top = strcmp(function, "<module>") == 0 || (from_top && code.standard);
    }
    return *kind = from_top ? LEADS : has_line ? HAS_LINE : HELPS;
}

/* A framework that starts a helper's work with a call of its own is known by where it does. */
static uint32_t bound_by_calls(const struct search *search, uint32_t before, uint32_t after)
{
    const struct kp_frame *frames = search->timeline->frames.items;
    uint32_t waiting = 0;
    for (uint32_t at = before, depth = 0; at && depth < KP_MOST_FRAMES;
         at = frames[at].caller, depth++) {
        const struct kp_known_code *known =
            kp_known_code_in(position_of(search->timeline, at)->file);
        waiting = known && known->waits ? frames[at].caller : waiting;
    }
    for (int depth = 0; !waiting && before != after; depth++) {
        if (depth == 2 * KP_MOST_FRAMES)
            return 0;
        uint32_t *deeper = before > after ? &before : &after;
        *deeper = frames[*deeper].caller;
    }
    return waiting ? waiting : before;
}

static const struct kp_sample *nearest_sample(const struct kp_timeline *timeline, uint32_t thread,
                                              int64_t time, struct kp_stretch within)
{
    const struct kp_sample *samples = timeline->samples.items, *nearest = NULL;
    size_t next = kp_first_sample_from(timeline, thread, time);
    for (size_t i = next - (next > 0); i <= next && i < timeline->samples.count; i++)
        if (samples[i].thread == thread && samples[i].time > within.start &&
            samples[i].time < within.end &&
            (!nearest || llabs(samples[i].time - time) < llabs(nearest->time - time)))
            nearest = &samples[i];
    return nearest;
}

/* The nearer a sample is to the helper's call, the more it counts. */
static void vote(struct search *search, uint32_t number, const struct kp_sample *sample,
                 int64_t time)
{
    struct kp_waiters *waiters = search->waiters;
    int64_t distance = llabs(sample->time - time);
    if (!sample->python_stack || (sample->state == KP_THREAD_RUNNING && distance > NEAR_NS))
        return;
    double nearness = NEAR_NS / ((double)distance + NEAR_NS / 10.0), weight = nearness * nearness;
    uint32_t site = kp_site_of_stacks(search->sites, search->stacks,
                                      (struct kp_raw_stacks){.python = sample->python_stack});
    uint32_t cast = kp_map_number(&waiters->vote_numbers, (uint64_t)number << 32 | site);
    struct kp_vote *vote = KP_AT(waiters->votes, cast - 1);
    vote->weight += weight;
    /* The stack in which the leader sleeps is the one that waits. */
    double claim = sample->state == KP_THREAD_BLOCKED ? weight + NEAR_NS : weight;
    if (claim > vote->heaviest)
        *vote = (struct kp_vote){sample->python_stack, vote->weight, claim};
    struct kp_wait *wait = &waiters->waits.items[number - 1];
    wait->weight += weight;
    if (!wait->best || vote->weight > waiters->votes.items[wait->best - 1].weight)
        wait->best = cast;
}

static uint32_t stack_of_wait(const struct kp_waiters *waiters, uint32_t number)
{
    const struct kp_wait *wait = &waiters->waits.items[number - 1];
    if (!wait->best && wait->wider)
        wait = &waiters->waits.items[wait->wider - 1];
    const struct kp_vote *best = wait->best ? &waiters->votes.items[wait->best - 1] : NULL;
    return best && (best->weight * 2 >= wait->weight || !wait->bounded) ? best->stack
                                                                        : wait->bounded;
}

/* Where a leader is among the calls. */
struct cursor {
    struct bound before, after;
    uint32_t next; /* its next call, once that has been looked for */
    uint32_t reads;
};

static uint32_t find_wait(struct search *search, struct cursor *cursor, uint32_t leader,
                          uint32_t index)
{
    struct kp_waiters *waiters = search->waiters;
    const struct kp_timeline *timeline = search->timeline;
    const struct kp_call *calls = timeline->calls.items, *call = &calls[index];
    if (cursor->next <= index) {
        for (cursor->next = index + 1; cursor->next < timeline->calls.count &&
                                       calls[cursor->next].thread != leader &&
                                       !calls[cursor->next].resumes;)
            cursor->next++;
        const struct kp_call *next = &calls[cursor->next];
        bool known = cursor->next < timeline->calls.count && !next->resumes;
        if (known)
            kp_map_put(&waiters->followers, cursor->before.stack, next->python_stack + 1);
        /* Where the calls break off, what followed last time stands in. */
        cursor->after =
            (struct bound){known ? next->start : INT64_MAX,
                           KP_MAX(kp_map_get(&waiters->followers, cursor->before.stack), 1) - 1};
    }
    bool reads = call->category == KP_COPY && call->flags & KP_TO_HOST;
    cursor->reads += reads;
    /* With no call on either side, only the helper's own stack tells its errands apart. */
    uint64_t around = (uint64_t)cursor->before.stack << 32 | cursor->after.stack;
    uint64_t errand = around ? KP_MIN(KP_MAX(cursor->reads, 1), MOST_READS) : kp_stack_key(call);
    uint32_t number = kp_map_number(&waiters->wait_numbers, kp_mix(around, errand));
    if (number > waiters->waits.count)
        KP_PUSH(waiters->waits, (struct kp_wait){bound_by_calls(search, cursor->before.stack,
                                                                cursor->after.stack)});
    const struct kp_sample *sample =
        nearest_sample(timeline, leader, call->start,
                       (struct kp_stretch){cursor->before.time, cursor->after.time});
    if (sample)
        vote(search, number, sample, call->start);
    if (call->category != KP_COPY || !(call->flags & (KP_TO_HOST | KP_FROM_HOST)))
        return number;
    /* Between two calls, a leader may fetch a result on one line and have inputs sent on another.
     */
    uint32_t own = kp_map_number(&waiters->wait_numbers, kp_mix(number, KP_NONE - reads));
    if (own > waiters->waits.count) {
        struct kp_wait wait = {waiters->waits.items[number - 1].bounded, number};
        KP_PUSH(waiters->waits, wait);
    }
    if (sample)
        vote(search, own, sample, call->start);
    return own;
}

/* A program may leave every call to helpers. */
static uint32_t first_sampled_leader(struct search *search)
{
    const struct kp_sample *first = NULL;
    KP_EACH (sample, search->timeline->samples)
        if ((!first || sample->time < first->time) &&
            kind_of(search, sample->python_stack) == LEADS)
            first = sample;
    return first ? first->thread + 1 : 0;
}

/* A thread that only polls is a watchdog, and works for no line. */
static bool needs_line(const struct search *search, uint32_t index)
{
    const struct kp_call *call = &search->timeline->calls.items[index];
    const struct kp_site *site = &search->sites->all.items[search->sites->of_call[index]];
    return !search->waiters->threads.items[call->thread].leads && !kp_is_poll(call) &&
           (call->python_stack || !site->position.file);
}

/* Returns whether any call is a helper's. Each of those gets the number of its wait. */
static bool find_waits(struct search *search, const struct kp_part *part)
{
    KP_SCRATCH(scratch);
    struct kp_waiters *waiters = search->waiters;
    const struct kp_timeline *timeline = search->timeline;
    struct kp_lead *threads = waiters->threads.items;
    struct cursor *cursors = KP_NEW(&scratch, struct cursor, timeline->threads.count);
    for (size_t i = 0; part && i < timeline->threads.count; i++)
        cursors[i].before = threads[i].carried;
    uint32_t **waits = &search->sites->waiter_of_call, latest = waiters->latest;
    int64_t resumed = 0;
    for (uint32_t i = part ? part->first : 0; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        enum kind kind = kind_of(search, call->python_stack);
        resumed = call->resumes ? call->start : resumed;
        if (kind == LEADS) {
            latest = call->thread + 1;
            threads[call->thread].leads = true;
            cursors[call->thread] = (struct cursor){{call->start, call->python_stack}};
            if (part && i < part->end) {
                threads[call->thread].carried = cursors[call->thread].before;
                waiters->latest = latest;
            }
        } else if (kind == HELPS && latest && latest - 1 != call->thread && needs_line(search, i)) {
            struct cursor *cursor = &cursors[latest - 1];
            if (cursor->before.time < resumed)
                *cursor = (struct cursor){{resumed}};
            if (!*waits)
                *waits = kp_checked(calloc(timeline->calls.count, sizeof **waits));
            (*waits)[i] = find_wait(search, cursor, latest - 1, i);
            threads[call->thread].leader = latest;
        }
    }
    return *waits;
}

void kp_place_calls(struct kp_waiters *waiters, struct kp_sites *sites, struct kp_stacks *stacks,
                    const struct kp_part *part)
{
    const struct kp_timeline *timeline = stacks->timeline;
    struct search search = {waiters, sites, stacks, timeline};
    free(sites->waiter_of_call);
    sites->waiter_of_call = NULL;
    kp_find_sites(sites, stacks);
    if (timeline->threads.count < 2)
        return;
    if (!waiters->threads.count) {
        (void)KP_AT(waiters->threads, timeline->threads.count);
        (void)KP_AT(waiters->kinds, timeline->frames.count);
        waiters->latest = first_sampled_leader(&search);
    }
    if (!find_waits(&search, part))
        return;
    for (uint32_t *at = sites->waiter_of_call; at < sites->waiter_of_call + timeline->calls.count;
         at++)
        *at = *at ? stack_of_wait(waiters, *at) : 0;
    kp_find_sites(sites, stacks);
}

uint32_t kp_leader_of(const struct kp_waiters *waiters, uint32_t thread)
{
    return thread < waiters->threads.count ? waiters->threads.items[thread].leader - 1 : KP_NONE;
}

void kp_waiters_deinit(struct kp_waiters *waiters)
{
    free(waiters->threads.items);
    free(waiters->kinds.items);
    free(waiters->waits.items);
    free(waiters->votes.items);
    kp_map_deinit(&waiters->wait_numbers);
    kp_map_deinit(&waiters->vote_numbers);
    kp_map_deinit(&waiters->followers);
}
