#include "analyzer/explain/loops/period/tokens.h"

#include "analyzer/util/spread.h"

enum {
    MOST_MEASURED =
        2047, /* distances, of which an anchor's medians are taken: it bounds the work */
    MOST_PHASE_BREAKS = 4,   /* with more, they are an outer loop of KP_FEWEST_STEPS */
    PHASE_BREAK_FACTOR = 10, /* a distance this many times the usual is another phase */
    /* Steps may differ by a share of their tokens and by a few more, for logging and the like. */
    LEEWAY_DIVISOR = 4,
    LEEWAY_TOKENS = 2,
    REGULAR_PERCENT = 70,    /* of the steps must be that close; the rest may do other things too */
    START_UP_PENALTY = 1000, /* a step that compiles is about that much slower than one that runs */
    DATA_ONLY_PENALTY = 10,  /* uploads win only if they far outlast every loop that launches */
    MOST_BY_CHANCE = 40,     /* recurrences; more are never that even without a loop */
    TOKENS_IN_RUN = 3,
    FEWEST_TELLING_LINES = 3, /* one or two could be a single statement's launch and wait */
};

/* Of the best score: an anchor that covers less time than this is of another phase. */
static const double comparable_score = 0.5;
/* Of the slowest anchor's period. An inner loop's is half of it at most. */
static const double same_period = 0.75;

/* A pair of tokens marks the edge of an inner loop. */
enum family {
    BY_LINE,
    BY_LINE_PAIR,
    BY_KERNEL,
    BY_KERNEL_PAIR
};

typedef KP_ARRAY(struct kp_anchor) anchors;

static int64_t time_at(const struct kp_sequence *sequence, uint32_t position)
{
    return sequence->done[sequence->tokens.items[position].call];
}

static uint32_t thread_at(const struct kp_sequence *sequence, size_t position)
{
    return sequence->tokens.items[position].thread;
}

static void measure(const struct kp_sequence *sequence, struct kp_anchor *anchor)
{
    kp_samples lengths = {0}, periods = {0};
    size_t distances = anchor->count - 1;
    for (size_t taken = 0; taken < KP_MIN(distances, MOST_MEASURED); taken++) {
        size_t i = 1 + (distances > MOST_MEASURED ? kp_mix(0, taken) % distances : taken);
        KP_PUSH(lengths, anchor->at[i] - anchor->at[i - 1]);
        KP_PUSH(periods, time_at(sequence, anchor->at[i]) - time_at(sequence, anchor->at[i - 1]));
    }
    anchor->length = kp_median_of(&lengths);
    anchor->period = kp_median_of(&periods);
}

/* A few long interruptions separate phases. Many are the loop's own rhythm, and stay in. */
static void keep_longest_phase(struct kp_anchor *anchor)
{
    size_t breaks = 0, start = 0, best_start = 0, best_count = 0;
    for (size_t i = 1; i <= anchor->count; i++) {
        if (i < anchor->count &&
            anchor->at[i] - anchor->at[i - 1] <= PHASE_BREAK_FACTOR * anchor->length)
            continue;
        breaks += i < anchor->count;
        if (i - start >= best_count)
            best_start = start, best_count = i - start;
        start = i;
    }
    if (breaks <= MOST_PHASE_BREAKS && best_count >= KP_FEWEST_STEPS) {
        anchor->at += best_start;
        anchor->count = best_count;
    }
}

/* Start-up is slow, so a few chance recurrences in it can outscore the loop. They give themselves
 * away by holding little of the work, and by bringing something new after their first round. */
static bool is_start_up(const struct kp_sequence *sequence, const struct kp_anchor *anchor)
{
    uint32_t last = anchor->at[anchor->count - 1];
    return anchor->count < (size_t)2 * KP_FEWEST_STEPS &&
           (size_t)anchor->length * anchor->count < sequence->tokens.count / 2 &&
           sequence->first_uses_before[last] > sequence->first_uses_before[anchor->at[1]];
}

/* A key for the token and the few after it. */
static uint64_t run_of_kernels(const struct kp_token *token, const struct kp_sequence *sequence)
{
    const struct kp_token *end = sequence->tokens.items + sequence->tokens.count;
    uint64_t key = 0;
    for (const struct kp_token *at = token; at < KP_MIN(token + TOKENS_IN_RUN, end); at++)
        key = kp_mix(key, at->kernel_id);
    return key;
}

/* Among thousands of anchors, some recur evenly by chance. In a loop, what follows a token in one
 * step mostly follows it in the next. */
static bool repeats_itself(const struct kp_sequence *sequence, const struct kp_anchor *anchor)
{
    if (anchor->count > MOST_BY_CHANCE)
        return true;
    KP_SCRATCH_MAP(latest);
    const struct kp_token *tokens = sequence->tokens.items;
    size_t step = anchor->count / 2, repeated = 0;
    uint32_t length = KP_MIN(anchor->at[step + 1] - anchor->at[step], MOST_MEASURED);
    for (uint32_t i = 0; i < KP_MIN(anchor->at[step] - anchor->at[step - 1], MOST_MEASURED); i++)
        kp_map_put(&latest, run_of_kernels(&tokens[anchor->at[step - 1] + i], sequence), 1);
    for (uint32_t i = 0; i < length; i++)
        repeated += kp_map_get(&latest, run_of_kernels(&tokens[anchor->at[step] + i], sequence));
    return repeated * 2 >= length;
}

/* Scores the anchor by the time that its steady steps cover, or 0 if it is not regular. */
static void assess(const struct kp_sequence *sequence, struct kp_anchor *anchor)
{
    measure(sequence, anchor);
    keep_longest_phase(anchor);
    size_t regular = 0;
    for (size_t i = 1; i < anchor->count; i++)
        regular += llabs(anchor->at[i] - anchor->at[i - 1] - anchor->length) <=
                   anchor->length / LEEWAY_DIVISOR + KP_MIN(anchor->length - 1, LEEWAY_TOKENS);
    if (regular * 100 < (anchor->count - 1) * REGULAR_PERCENT || !repeats_itself(sequence, anchor))
        return;
    anchor->score = (double)KP_MAX(anchor->period, 1) * (double)(anchor->count - 1);
    if (is_start_up(sequence, anchor))
        anchor->score /= START_UP_PENALTY;
    /* A loop that only moves data is more likely loading a model than running it. */
    if (sequence->launches_before[anchor->at[anchor->count - 1]] ==
        sequence->launches_before[anchor->at[0]])
        anchor->score /= DATA_ONLY_PENALTY;
}

static void collect_anchors(const struct kp_sequence *sequence, enum family family, anchors *found,
                            struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(pairs);
    size_t count = sequence->tokens.count;
    bool paired = family == BY_LINE_PAIR || family == BY_KERNEL_PAIR;
    uint32_t *ids = KP_NEW(&scratch, uint32_t, count), highest = 0;
    for (uint32_t i = 0, before = 0; i < count; i++) {
        const struct kp_token *token = &sequence->tokens.items[i];
        uint32_t own = family < BY_KERNEL ? token->line_id : token->kernel_id;
        ids[i] = paired ? kp_map_number(&pairs, (uint64_t)before << 32 | own) : own;
        highest = KP_MAX(highest, ids[i]);
        before = own;
    }
    /* A counting sort, after which `ends` holds where each id's positions end. */
    uint32_t *ends = KP_NEW(&scratch, uint32_t, highest + 2);
    for (size_t i = 0; i < count; i++)
        ends[ids[i] + 1]++;
    for (size_t id = 1; id <= highest; id++)
        ends[id + 1] += ends[id];
    uint32_t *positions = KP_NEW(pool, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        positions[ends[ids[i]]++] = i;

    for (size_t id = 1; id <= highest; id++) {
        struct kp_anchor anchor = {.at = positions + ends[id - 1],
                                   .count = ends[id] - ends[id - 1]};
        if (anchor.count >= KP_FEWEST_STEPS)
            assess(sequence, &anchor);
        if (anchor.score > 0)
            KP_PUSH_IN(pool, *found, anchor);
    }
}

static bool shares_phase(const struct kp_sequence *sequence, const struct kp_anchor *anchor,
                         const struct kp_anchor *phase)
{
    int64_t start = time_at(sequence, phase->at[0]);
    int64_t end = time_at(sequence, phase->at[phase->count - 1]);
    int64_t own_start = time_at(sequence, anchor->at[0]);
    int64_t own_end = time_at(sequence, anchor->at[anchor->count - 1]);
    int64_t overlap = KP_MIN(end, own_end) - KP_MAX(start, own_start);
    return anchor->score >= phase->score * comparable_score &&
           overlap * 2 >= KP_MIN(end - start, own_end - own_start);
}

/* Among anchors of one loop: the main thread's, whose waits end the step, then the most frequent.
 */
static bool is_better_anchor(const struct kp_sequence *sequence, const struct kp_anchor *a,
                             const struct kp_anchor *b)
{
    uint32_t main_thread = sequence->timeline->calls.items[0].thread;
    int order = (thread_at(sequence, a->at[0]) == main_thread) -
                (thread_at(sequence, b->at[0]) == main_thread);
    return order ? order > 0 : a->count > b->count;
}

static struct kp_anchor choose_anchor(const struct kp_sequence *sequence, const anchors *found)
{
    const struct kp_anchor *phase = found->items;
    KP_EACH (anchor, *found)
        if (anchor->score > phase->score)
            phase = anchor;
    const struct kp_anchor *slowest = phase;
    KP_EACH (anchor, *found)
        if (anchor->period > slowest->period && shares_phase(sequence, anchor, phase))
            slowest = anchor;
    const struct kp_anchor *chosen = slowest;
    KP_EACH (anchor, *found)
        if ((double)anchor->period >= (double)slowest->period * same_period &&
            shares_phase(sequence, anchor, phase) && is_better_anchor(sequence, anchor, chosen))
            chosen = anchor;
    return *chosen;
}

static bool spans_several_lines(const struct kp_sequence *sequence, const struct kp_anchor *anchor)
{
    KP_SCRATCH_MAP(lines);
    for (uint32_t at = anchor->at[0]; at < anchor->at[1]; at++)
        kp_map_number(&lines, sequence->tokens.items[at].line_id);
    return lines.count >= FEWEST_TELLING_LINES;
}

static bool spans_several_stacks(const struct kp_sequence *sequence, const struct kp_anchor *anchor)
{
    const struct kp_call *calls = sequence->timeline->calls.items;
    const struct kp_call *first =
        &calls[sequence->tokens.items[anchor->at[anchor->count / 2]].call];
    for (uint32_t at = anchor->at[anchor->count / 2]; at < anchor->at[anchor->count - 1]; at++) {
        const struct kp_call *call = &calls[sequence->tokens.items[at].call];
        if (call->python_stack != first->python_stack || call->native_stack != first->native_stack)
            return true;
    }
    return false;
}

/* Lines are trusted where they give a step some structure: a library may pick another kernel in
 * every fourth step, and that is no outer loop. Kernel names decide where stacks tell too little.
 */
struct kp_anchor kp_find_anchor(const struct kp_sequence *sequence, struct kp_pool *pool)
{
    anchors found = {0};
    struct kp_anchor by_line = {0}, by_kernel = {0};
    collect_anchors(sequence, BY_LINE, &found, pool);
    collect_anchors(sequence, BY_LINE_PAIR, &found, pool);
    if (found.count)
        by_line = choose_anchor(sequence, &found);
    /* Other profilers may give no stacks. Then a line is only a kind of call, and its anchors are
     * chance. */
    if (by_line.count && !spans_several_stacks(sequence, &by_line))
        found.count = by_line.count = 0;
    collect_anchors(sequence, BY_KERNEL, &found, pool);
    collect_anchors(sequence, BY_KERNEL_PAIR, &found, pool);
    if (found.count)
        by_kernel = choose_anchor(sequence, &found);

    bool lines_tell = by_line.count && by_line.score >= by_kernel.score * comparable_score &&
                      spans_several_lines(sequence, &by_line);
    struct kp_anchor anchor = lines_tell ? by_line : by_kernel;
    if (anchor.count)
        measure(sequence, &anchor);
    return anchor;
}
