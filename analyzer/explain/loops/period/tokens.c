#include "analyzer/explain/loops/period/tokens.h"

#include "analyzer/explain/host/scalars.h"

static bool makes_token(const struct kp_call *call, uint8_t role)
{
    if (role == KP_ROLE_READ || role == KP_ROLE_WRITE)
        return true;
    return !kp_is_scalar_role(role) && role != KP_ROLE_ARGUMENTS &&
           (kp_submits(call) || (kp_is_sync(call) && kp_took_effect(call)));
}

static int compare_threads(const void *left, const void *right)
{
    const struct kp_token *a = left, *b = right;
    return KP_ORDER(a->thread, b->thread);
}

static void count_before(struct kp_sequence *sequence, size_t kernel_ids, struct kp_pool *pool)
{
    uint32_t *launches = KP_NEW(pool, uint32_t, sequence->tokens.count + 1);
    uint32_t *first_uses = KP_NEW(pool, uint32_t, sequence->tokens.count + 1);
    bool *used = KP_NEW(pool, bool, kernel_ids + 1);
    for (size_t i = 0; i < sequence->tokens.count; i++) {
        const struct kp_token *token = &sequence->tokens.items[i];
        launches[i + 1] = launches[i] + token->launches;
        first_uses[i + 1] = first_uses[i] + !used[token->kernel_id];
        used[token->kernel_id] = true;
    }
    sequence->launches_before = launches;
    sequence->first_uses_before = first_uses;
}

void kp_tokenize(struct kp_sequence *sequence, const uint8_t *roles, uint32_t first, uint32_t end,
                 struct kp_pool *pool)
{
    const struct kp_timeline *timeline = sequence->timeline;
    KP_SCRATCH_MAP(kernels);
    KP_SCRATCH_MAP(lines);
    KP_RESERVE(sequence->tokens, end - first);
    kp_pool_adopt(pool, sequence->tokens.items);
    struct kp_token **open_access = KP_NEW(pool, struct kp_token *, timeline->threads.count);
    for (uint32_t i = first; i < end; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        bool scalar = kp_is_scalar_role(roles[i]);
        struct kp_token **open = &open_access[call->thread];
        if (!makes_token(call, roles[i])) {
            /* The calls that end an access belong before the cut; those of the next one do not. */
            if (*open && scalar && call->category != KP_ALLOC)
                (*open)->last_call = i;
            else
                *open = NULL;
            continue;
        }
        uint64_t line = kp_mix((uint64_t)call->thread << 8 | call->category, kp_stack_of(call));
        uint64_t kernel = kp_mix(line, (uintptr_t)kp_launched_name(timeline, call));
        struct kp_token *token = &sequence->tokens.items[sequence->tokens.count++];
        *token = (struct kp_token){
            .thread = call->thread,
            .call = i,
            .last_call = i,
            .kernel_id = kp_map_number(&kernels, kernel),
            .line_id = kp_map_number(&lines, line),
            .waits = scalar || kp_is_sync(call) ||
                     (call->category == KP_COPY && (call->flags & KP_TO_HOST)),
            .launches = call->category == KP_LAUNCH || call->category == KP_GRAPH_LAUNCH,
        };
        *open = scalar ? token : NULL;
    }
    KP_SORT(sequence->tokens, compare_threads);
    count_before(sequence, kernels.count, pool);
}
