#include "analyzer/explain/loop_tokens.h"

#include "analyzer/explain/scalars.h"

static bool makes_token(const struct kp_call *call, uint8_t role)
{
    if (role == KP_ROLE_READ || role == KP_ROLE_WRITE)
        return true;
    return !kp_is_scalar_role(role) && role != KP_ROLE_ARGUMENTS &&
           (kp_submits(call) || (kp_is_sync(call) && kp_took_effect(call)));
}

struct threaded_token {
    uint32_t thread;
    struct kp_token token;
};

static int compare_tokens(const void *left, const void *right)
{
    const struct threaded_token *a = left, *b = right;
    return a->thread != b->thread ? KP_ORDER(a->thread, b->thread)
                                  : KP_ORDER(a->token.call, b->token.call);
}

void kp_tokenize(struct kp_sequence *sequence, const uint8_t *roles, uint32_t first, uint32_t end,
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
