#include "analyzer/explain/loop.h"

#include "analyzer/explain/scalars.h"
#include "analyzer/util/spread.h"

enum {
    LONGEST_SUPERPERIOD = 64,
    MOST_MEASURED = 2047, /* distances, of which an anchor's medians are taken */
    MOST_PHASE_BREAKS = 4,
    PHASE_BREAK_FACTOR = 10, /* a distance this many times the usual is another phase */
};

/* A pair of tokens marks the edge of an inner loop. */
enum family {
    BY_LINE,
    BY_LINE_PAIR,
    BY_KERNEL,
    BY_KERNEL_PAIR
};

struct token {
    uint32_t call;
    uint32_t last_call;          /* of the scalar access that it stands for */
    uint32_t kernel_id, line_id; /* from 1 */
    uint32_t piece;              /* how many breaks in the timeline come before it */
    bool waits;
};

struct sequence {
    const struct kp_timeline *timeline;
    const int64_t *done;
    KP_ARRAY(struct token) tokens; /* by thread, then in order */
    uint32_t *launches_before, *first_uses_before;
};

struct anchor {
    const uint32_t *at; /* positions in the sequence */
    size_t count;
    int64_t length, period; /* medians: in tokens, in nanoseconds */
    double score;
};

typedef KP_ARRAY(struct anchor) anchors;

static bool makes_token(const struct kp_call *call, uint8_t role)
{
    if (role == KP_ROLE_READ || role == KP_ROLE_WRITE)
        return true;
    return !kp_is_scalar_role(role) && role != KP_ROLE_ARGUMENTS &&
           (kp_submits(call) || (kp_is_sync(call) && kp_took_effect(call)));
}

struct threaded_token {
    uint32_t thread;
    struct token token;
};

static int compare_tokens(const void *left, const void *right)
{
    const struct threaded_token *a = left, *b = right;
    return a->thread != b->thread ? KP_ORDER(a->thread, b->thread)
                                  : KP_ORDER(a->token.call, b->token.call);
}

static void tokenize(struct sequence *sequence, const uint8_t *roles, uint32_t first, uint32_t end,
                     struct kp_pool *pool)
{
    const struct kp_timeline *timeline = sequence->timeline;
    KP_SCRATCH_MAP(kernels);
    KP_SCRATCH_MAP(lines);
    KP_ARRAY(struct threaded_token) found = {0};
    size_t *open_access = KP_NEW(pool, size_t, timeline->threads.count);
    for (uint32_t i = first, piece = 0; i < end; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        piece += call->resumes;
        size_t *open = &open_access[call->thread];
        if (!makes_token(call, roles[i])) {
            /* The calls that end an access belong before the cut; those of the next one do not. */
            bool trailing = *open && kp_is_scalar_role(roles[i]) && call->category != KP_ALLOC;
            if (trailing)
                found.items[*open - 1].token.last_call = i;
            else
                *open = 0;
            continue;
        }
        uint64_t line = kp_mix(kp_mix(call->thread, call->category),
                               call->python_stack ? call->python_stack : call->native_stack);
        uint64_t kernel = kp_mix(line, (uintptr_t)kp_launched_name(timeline, call));
        bool waits = kp_is_scalar_role(roles[i]) || kp_is_sync(call) ||
                     (call->category == KP_COPY && (call->flags & KP_TO_HOST));
        KP_PUSH(found, (struct threaded_token){call->thread,
                                               {i, i, kp_map_number(&kernels, kernel),
                                                kp_map_number(&lines, line), piece, waits}});
        *open = kp_is_scalar_role(roles[i]) ? found.count : 0;
    }
    KP_SORT(found, compare_tokens);

    sequence->launches_before = KP_NEW(pool, uint32_t, found.count + 1);
    sequence->first_uses_before = KP_NEW(pool, uint32_t, found.count + 1);
    bool *used = KP_NEW(pool, bool, found.count + 1);
    for (size_t i = 0; i < found.count; i++) {
        sequence->first_uses_before[i + 1] =
            sequence->first_uses_before[i] + !used[found.items[i].token.kernel_id];
        used[found.items[i].token.kernel_id] = true;
        uint8_t category = timeline->calls.items[found.items[i].token.call].category;
        sequence->launches_before[i + 1] =
            sequence->launches_before[i] + (category == KP_LAUNCH || category == KP_GRAPH_LAUNCH);
        KP_PUSH(sequence->tokens, found.items[i].token);
    }
    free(found.items);
    kp_pool_adopt(pool, sequence->tokens.items);
}

static int64_t time_at(const struct sequence *sequence, uint32_t position)
{
    return sequence->done[sequence->tokens.items[position].call];
}

static uint32_t thread_at(const struct sequence *sequence, size_t position)
{
    return sequence->timeline->calls.items[sequence->tokens.items[position].call].thread;
}

/* The distance from the anchor's previous occurrence says nothing if calls are missing there. */
static bool follows_break(const struct sequence *sequence, const struct anchor *anchor, size_t i)
{
    return sequence->tokens.items[anchor->at[i]].piece !=
           sequence->tokens.items[anchor->at[i - 1]].piece;
}

static void measure(const struct sequence *sequence, struct anchor *anchor)
{
    kp_samples lengths = {0}, periods = {0};
    size_t distances = anchor->count - 1;
    for (size_t taken = 0; taken < KP_MIN(distances, MOST_MEASURED); taken++) {
        size_t i = 1 + (distances > MOST_MEASURED ? kp_mix(0, taken) % distances : taken);
        if (follows_break(sequence, anchor, i))
            continue;
        KP_PUSH(lengths, anchor->at[i] - anchor->at[i - 1]);
        KP_PUSH(periods, time_at(sequence, anchor->at[i]) - time_at(sequence, anchor->at[i - 1]));
    }
    anchor->length = kp_median_of(&lengths);
    anchor->period = kp_median_of(&periods);
}

/* A few long interruptions separate phases. Many are the loop's own rhythm, and stay in. */
static void keep_longest_phase(struct anchor *anchor)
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
static bool is_start_up(const struct sequence *sequence, const struct anchor *anchor)
{
    uint32_t last = anchor->at[anchor->count - 1];
    return anchor->count < (size_t)2 * KP_FEWEST_STEPS &&
           (size_t)anchor->length * anchor->count < sequence->tokens.count / 2 &&
           sequence->first_uses_before[last] > sequence->first_uses_before[anchor->at[1]];
}

/* Scores the anchor by the time that its steady steps cover, or 0 if it is not regular. */
static void assess(const struct sequence *sequence, struct anchor *anchor)
{
    measure(sequence, anchor);
    if (anchor->length == KP_UNKNOWN)
        return;
    keep_longest_phase(anchor);
    size_t regular = 0, seen = 0;
    for (size_t i = 1; i < anchor->count; i++)
        if (!follows_break(sequence, anchor, i)) {
            seen++;
            regular += llabs(anchor->at[i] - anchor->at[i - 1] - anchor->length) <=
                       anchor->length / 4 + KP_MIN(anchor->length - 1, 2);
        }
    if (seen < KP_FEWEST_STEPS - 1 || regular * 10 < seen * 7)
        return;
    anchor->score = (double)KP_MAX(anchor->period, 1) * (double)(anchor->count - 1);
    if (is_start_up(sequence, anchor))
        anchor->score /= 1000;
    /* A loop that only moves data is more likely loading a model than running it. */
    if (sequence->launches_before[anchor->at[anchor->count - 1]] ==
        sequence->launches_before[anchor->at[0]])
        anchor->score /= 10;
}

static uint32_t id_of(const struct token *token, enum family family)
{
    return family < BY_KERNEL ? token->line_id : token->kernel_id;
}

static void collect_anchors(const struct sequence *sequence, enum family family, anchors *found,
                            struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(pairs);
    size_t count = sequence->tokens.count;
    uint32_t *ids = KP_NEW(&scratch, uint32_t, count),
             *ends = KP_NEW(&scratch, uint32_t, count + 2);
    for (size_t i = 0; i < count; i++) {
        const struct token *token = &sequence->tokens.items[i];
        ids[i] = id_of(token, family);
        if (family == BY_LINE_PAIR || family == BY_KERNEL_PAIR)
            ids[i] =
                kp_map_number(&pairs, (uint64_t)(i ? id_of(token - 1, family) : 0) << 32 | ids[i]);
        ends[ids[i] + 1]++;
    }
    for (size_t id = 1; id <= count; id++)
        ends[id + 1] += ends[id];
    uint32_t *positions = KP_NEW(pool, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        positions[ends[ids[i]]++] = i;

    for (size_t id = 1; id <= count; id++) {
        struct anchor anchor = {.at = positions + ends[id - 1], .count = ends[id] - ends[id - 1]};
        if (anchor.count >= KP_FEWEST_STEPS)
            assess(sequence, &anchor);
        if (anchor.score > 0)
            KP_PUSH(*found, anchor);
    }
}

static bool shares_phase(const struct sequence *sequence, const struct anchor *anchor,
                         const struct anchor *phase)
{
    int64_t start = time_at(sequence, phase->at[0]);
    int64_t end = time_at(sequence, phase->at[phase->count - 1]);
    int64_t own_start = time_at(sequence, anchor->at[0]);
    int64_t own_end = time_at(sequence, anchor->at[anchor->count - 1]);
    int64_t overlap = KP_MIN(end, own_end) - KP_MAX(start, own_start);
    return anchor->score >= phase->score * 0.5 &&
           overlap * 2 >= KP_MIN(end - start, own_end - own_start);
}

/* Among anchors of one loop: the main thread's, whose waits end the step, then the most frequent.
 */
static bool is_better_anchor(const struct sequence *sequence, const struct anchor *a,
                             const struct anchor *b)
{
    uint32_t main_thread = sequence->timeline->calls.items[0].thread;
    int order = (thread_at(sequence, a->at[0]) == main_thread) -
                (thread_at(sequence, b->at[0]) == main_thread);
    return order ? order > 0 : a->count > b->count;
}

static struct anchor choose_anchor(const struct sequence *sequence, const anchors *found)
{
    const struct anchor *phase = found->items;
    KP_EACH (anchor, *found)
        if (anchor->score > phase->score)
            phase = anchor;
    const struct anchor *slowest = phase;
    KP_EACH (anchor, *found)
        if (anchor->period > slowest->period && shares_phase(sequence, anchor, phase))
            slowest = anchor;
    const struct anchor *chosen = slowest;
    KP_EACH (anchor, *found)
        if (anchor->period * 4 >= slowest->period * 3 && shares_phase(sequence, anchor, phase) &&
            is_better_anchor(sequence, anchor, chosen))
            chosen = anchor;
    return *chosen;
}

static bool repeats_every(const uint64_t *digests, size_t count, size_t period)
{
    size_t equal = 0;
    for (size_t i = period; i < count; i++)
        equal += digests[i] == digests[i - period];
    return equal * 20 >= (count - period) * 19;
}

/* Where no token comes just once a step, the stretches between anchors differ but repeat. */
static void widen_to_superperiod(const struct sequence *sequence, struct anchor *anchor,
                                 enum family family, struct kp_pool *pool)
{
    size_t count = anchor->count - 1;
    uint64_t *digests = KP_NEW(pool, uint64_t, count);
    for (size_t i = 0; i < count; i++)
        for (uint32_t at = anchor->at[i]; at < anchor->at[i + 1]; at++)
            digests[i] = kp_mix(digests[i], id_of(&sequence->tokens.items[at], family));
    size_t period = 1, longest = KP_MIN(anchor->count / KP_FEWEST_STEPS, LONGEST_SUPERPERIOD);
    while (period <= longest && !repeats_every(digests, count, period))
        period++;
    if (period == 1 || period > longest)
        return;
    uint32_t *at = KP_NEW(pool, uint32_t, anchor->count);
    size_t kept = 0;
    for (size_t i = 0; i < anchor->count; i += period)
        at[kept++] = anchor->at[i];
    struct anchor wider = {.at = at, .count = kept};
    measure(sequence, &wider);
    if (wider.length != KP_UNKNOWN)
        *anchor = wider;
}

/* The position, in the step that starts at `start`, of the token after which to cut. */
static uint32_t choose_cut(const struct sequence *sequence, const struct anchor *anchor,
                           uint32_t start)
{
    const struct token *tokens = sequence->tokens.items;
    const struct kp_call *calls = sequence->timeline->calls.items;
    uint32_t length = (uint32_t)anchor->length, last = anchor->at[anchor->count - 1];

    /* The last step stops where the loop's body ends, which tells which wait comes last. */
    uint32_t body_end = 1;
    while (body_end < length && last + body_end < sequence->tokens.count &&
           tokens[last + body_end].line_id == tokens[start + body_end].line_id)
        body_end++;
    for (uint32_t back = 1; back <= length; back++)
        if (tokens[start + (body_end + length - back) % length].waits)
            return start + (body_end + length - back) % length;

    /* Gaps are taken at their shortest over several steps, so that no hiccup decides. */
    uint32_t best = length - 1;
    int64_t longest = -1;
    for (uint32_t offset = 0; offset < length; offset++) {
        int64_t gap = INT64_MAX;
        for (size_t i = anchor->count / 2, seen = 0; i + 1 < anchor->count && seen < 8; i++)
            if (anchor->at[i + 1] - anchor->at[i] == length || anchor->at[i] == start) {
                const struct token *token = &tokens[anchor->at[i] + offset];
                gap = KP_MIN(gap, calls[token[1].call].start - calls[token->last_call].end);
                seen++;
            }
        if (gap != INT64_MAX && gap > longest)
            longest = gap, best = offset;
    }
    return start + best;
}

static void cut_steps(struct kp_loop *loop, const struct sequence *sequence,
                      const struct anchor *anchor)
{
    const struct token *tokens = sequence->tokens.items;
    size_t typical = anchor->count / 2;
    while (anchor->at[typical + 1] - anchor->at[typical] != anchor->length)
        typical = (typical + 1) % (anchor->count - 1);
    uint32_t cut = choose_cut(sequence, anchor, anchor->at[typical]), ordinal = 0;
    bool is_last_of_its_line = true;
    for (uint32_t at = anchor->at[typical]; at < anchor->at[typical + 1]; at++) {
        ordinal += at <= cut && tokens[at].line_id == tokens[cut].line_id;
        is_last_of_its_line &= at <= cut || tokens[at].line_id != tokens[cut].line_id;
    }

    /* Steps may differ a little, so each is searched for the same token. */
    for (size_t i = 0; i < anchor->count; i++) {
        bool final = i + 1 == anchor->count;
        size_t end = final ? KP_MIN(anchor->at[i] + (size_t)anchor->length, sequence->tokens.count)
                           : anchor->at[i + 1];
        uint32_t found = final ? KP_NONE : (uint32_t)end - 1, seen = 0;
        for (uint32_t at = anchor->at[i]; at < end; at++)
            if (tokens[at].line_id == tokens[cut].line_id &&
                (++seen <= ordinal || is_last_of_its_line))
                found = at;
        if (found != KP_NONE && (!final || seen >= ordinal))
            KP_PUSH(loop->cuts, tokens[found].last_call + 1);
    }
}

static bool spans_several_lines(const struct sequence *sequence, const struct anchor *anchor)
{
    KP_SCRATCH_MAP(lines);
    for (uint32_t at = anchor->at[0]; at < anchor->at[1]; at++)
        kp_map_number(&lines, sequence->tokens.items[at].line_id);
    return lines.count >= 3;
}

static bool spans_several_stacks(const struct sequence *sequence, const struct anchor *anchor)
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
static struct anchor find_anchor(const struct sequence *sequence, struct kp_pool *pool)
{
    anchors found = {0};
    struct anchor by_line = {0}, by_kernel = {0};
    collect_anchors(sequence, BY_LINE, &found, pool);
    collect_anchors(sequence, BY_LINE_PAIR, &found, pool);
    if (found.count)
        by_line = choose_anchor(sequence, &found);
    /* Other profilers may give no stacks. Then a line is only a kind of call, and its anchors are
     * chance. */
    if (by_line.count && sequence->timeline->tool && !spans_several_stacks(sequence, &by_line))
        found.count = by_line.count = 0;
    collect_anchors(sequence, BY_KERNEL, &found, pool);
    collect_anchors(sequence, BY_KERNEL_PAIR, &found, pool);
    if (found.count)
        by_kernel = choose_anchor(sequence, &found);
    free(found.items);

    bool lines_tell = by_line.count && by_line.score >= by_kernel.score * 0.5 &&
                      spans_several_lines(sequence, &by_line);
    struct anchor anchor = lines_tell ? by_line : by_kernel;
    if (anchor.count) {
        measure(sequence, &anchor);
        widen_to_superperiod(sequence, &anchor, lines_tell ? BY_LINE : BY_KERNEL, pool);
    }
    return anchor;
}

/* In a run that is nearly all start-up, something always recurs: the uploads of a model's weights,
 * or its layers. Steps launch kernels, and mostly those of the step before. */
static bool is_incidental(const struct sequence *sequence, const struct anchor *anchor,
                          int64_t run_ns, struct kp_pool *pool)
{
    if (anchor->period >= run_ns / 10 / (int64_t)anchor->count)
        return false;
    const uint32_t *launches = sequence->launches_before, *at = anchor->at;
    uint32_t *next_step = KP_NEW(pool, uint32_t, sequence->tokens.count + 1);
    size_t new_tokens = 0, last = anchor->count - 1;
    for (uint32_t step = 0; step < last; step++)
        for (uint32_t i = at[step]; i < at[step + 1]; i++) {
            new_tokens += next_step[sequence->tokens.items[i].kernel_id] < step;
            next_step[sequence->tokens.items[i].kernel_id] = step + 1;
        }
    return (launches[at[last]] == launches[at[0]] && launches[sequence->tokens.count]) ||
           new_tokens * 3 > at[last] - at[1];
}

void kp_find_loop(struct kp_loop *loop, const struct kp_timeline *timeline, const uint8_t *roles,
                  const int64_t *done, uint32_t first, uint32_t end, struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    *loop = (struct kp_loop){0};
    struct sequence sequence = {.timeline = timeline, .done = done};
    tokenize(&sequence, roles, first, end, &scratch);
    struct anchor anchor = find_anchor(&sequence, &scratch);
    int64_t run_ns = done[end - 1] - timeline->calls.items[first].start;
    if (anchor.length <= 0 ||
        (!timeline->survey && is_incidental(&sequence, &anchor, run_ns, &scratch)))
        return;
    cut_steps(loop, &sequence, &anchor);
    kp_pool_adopt(pool, loop->cuts.items);
    loop->repetitions = anchor.count;
}
