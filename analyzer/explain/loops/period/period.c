#include "analyzer/explain/loops/period/tokens.h"

enum {
    STEPS_PER_GAP = 8, /* a gap is taken at its shortest over so many, so that no hiccup decides */
    MINOR_LOOP_DIVISOR =
        10, /* a loop with less than this share of the run may be part of start-up */
    NEW_TOKENS_DIVISOR = 3, /* it is, if more than this share of a step was not in the one before */
};

/* The position, in the step that starts at `start`, of the token after which to cut. */
static uint32_t choose_cut(const struct kp_sequence *sequence, const struct kp_anchor *anchor,
                           uint32_t start)
{
    const struct kp_token *tokens = sequence->tokens.items;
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

    /* With no wait, the cut is at the longest gap. */
    uint32_t best = length - 1;
    int64_t longest = -1;
    for (uint32_t offset = 0; offset < length; offset++) {
        int64_t gap = INT64_MAX;
        for (size_t i = anchor->count / 2, seen = 0; i + 1 < anchor->count && seen < STEPS_PER_GAP;
             i++)
            if (anchor->at[i + 1] - anchor->at[i] == length || anchor->at[i] == start) {
                const struct kp_token *token = &tokens[anchor->at[i] + offset];
                gap = KP_MIN(gap, calls[token[1].call].start - calls[token->last_call].end);
                seen++;
            }
        if (gap != INT64_MAX && gap > longest)
            longest = gap, best = offset;
    }
    return start + best;
}

static void cut_steps(struct kp_period *period, const struct kp_sequence *sequence,
                      const struct kp_anchor *anchor, struct kp_pool *pool)
{
    const struct kp_token *tokens = sequence->tokens.items;
    size_t typical = anchor->count / 2;
    while (anchor->at[typical + 1] - anchor->at[typical] != anchor->length)
        typical = typical + 2 < anchor->count ? typical + 1 : 0;
    uint32_t cut = choose_cut(sequence, anchor, anchor->at[typical]), ordinal = 0;
    for (uint32_t at = anchor->at[typical]; at <= cut; at++)
        ordinal += tokens[at].line_id == tokens[cut].line_id;

    /* Steps may differ a little, so each is searched for the same token. */
    for (size_t i = 0; i < anchor->count; i++) {
        bool final = i + 1 == anchor->count;
        size_t end = final ? KP_MIN(anchor->at[i] + (size_t)anchor->length, sequence->tokens.count)
                           : anchor->at[i + 1];
        uint32_t found = final ? KP_NONE : (uint32_t)end - 1, seen = 0;
        for (uint32_t at = anchor->at[i]; at < end; at++)
            if (tokens[at].line_id == tokens[cut].line_id && ++seen <= ordinal)
                found = at;
        if (found != KP_NONE && (!final || seen >= ordinal))
            KP_PUSH_IN(pool, period->cuts, tokens[found].last_call + 1);
    }
}

/* In a run that is nearly all start-up, something always recurs: the uploads of a model's weights,
 * or its layers. Steps launch kernels, and mostly those of the step before. */
static bool is_incidental(const struct kp_sequence *sequence, const struct kp_anchor *anchor,
                          int64_t run_ns, struct kp_pool *pool)
{
    if (anchor->period >= run_ns / MINOR_LOOP_DIVISOR / (int64_t)anchor->count)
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
           new_tokens * NEW_TOKENS_DIVISOR > at[last] - at[1];
}

void kp_find_period(struct kp_period *period, const struct kp_timeline *timeline,
                    const uint8_t *roles, const int64_t *done, uint32_t first, uint32_t end,
                    struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    *period = (struct kp_period){0};
    struct kp_sequence sequence = {.timeline = timeline, .done = done};
    kp_tokenize(&sequence, roles, first, end, &scratch);
    struct kp_anchor anchor = kp_find_anchor(&sequence, &scratch);
    int64_t run_ns = done[end - 1] - timeline->calls.items[first].start;
    if (anchor.length <= 0 || is_incidental(&sequence, &anchor, run_ns, &scratch))
        return;
    cut_steps(period, &sequence, &anchor, pool);
    period->repetitions = anchor.count;
}
