#include "analyzer/explain/host/scalars.h"

#include "analyzer/util/text.h"

struct thread {
    KP_ARRAY(uint32_t) calls, clues; /* the latter are positions among the former */
};

static const struct kp_accessor *accessor_of(const struct kp_shape *shape)
{
    if (shape->name && (kp_is_single(shape->grid) || !shape->grid[0]))
        KP_EACH_FRAMEWORK (framework)
            for (const struct kp_accessor *known = framework->accessors; known && known->name;
                 known++)
                if (kp_contains_any(shape->name, KP_PARTS(known->name)))
                    return known;
    return NULL;
}

/* An upload to a buffer that was allocated just before the launches and is freed right after. */
static void match_arguments(struct kp_matcher *matcher, ptrdiff_t upload)
{
    const struct kp_call *allocation = kp_peek(matcher, upload - 1),
                         *copy = kp_peek(matcher, upload);
    if (!kp_is_async(allocation, KP_ALLOC) || allocation->destination != copy->destination)
        return;
    bool launched = false;
    for (ptrdiff_t at = upload + 1; at - upload < KP_LONGEST_PATTERN; at++) {
        const struct kp_call *call = kp_peek(matcher, at);
        if (launched && kp_is_async(call, KP_FREE) && call->destination == copy->destination) {
            matcher->roles[matcher->order[upload]] = KP_ROLE_ARGUMENTS;
            return;
        }
        launched |= call->category == KP_LAUNCH;
        if (call->category != KP_LAUNCH && call->category != KP_LOOKUP &&
            call->category != KP_QUERY && !kp_is_async(call, KP_FREE))
            return;
    }
}

static void match_by_stack(struct kp_matcher *matcher, ptrdiff_t copy)
{
    const struct kp_timeline *timeline = matcher->timeline;
    const struct kp_frame *frame = &timeline->frames.items[kp_peek(matcher, copy)->python_stack];
    const struct kp_position *position =
        frame->position_count ? &timeline->positions.items[frame->first_position] : NULL;
    KP_EACH_FRAMEWORK (framework)
        if (framework->role_of_copy && position && position->file && position->function &&
            framework->role_of_copy(position))
            kp_mark_statement(matcher, copy, framework->role_of_copy(position));
}

static void match_framework_pattern(struct kp_matcher *matcher, ptrdiff_t at)
{
    const struct kp_call *call = kp_peek(matcher, at);
    if (call->category == KP_LAUNCH)
        matcher->accessors[call->object]->match(matcher, at);
    else if (call->category == KP_COPY && call->bytes <= KP_SCALAR_BYTES &&
             kp_api_at(matcher, at) != KP_API_CUDA)
        match_by_stack(matcher, at);
    else if (call->category == KP_ALLOC && !(call->flags & KP_ASYNC) &&
             call->bytes <= KP_SCALAR_BYTES)
        KP_EACH_FRAMEWORK (framework)
            if (framework->match_allocation && kp_peek(matcher, at) == call)
                framework->match_allocation(matcher, at);
}

static bool is_around_copy(const struct kp_call *call)
{
    return kp_is_sync(call) || kp_is_poll(call) || call->category == KP_QUERY;
}

static void match_plain_pattern(struct kp_matcher *matcher, ptrdiff_t at)
{
    const struct kp_call *call = kp_peek(matcher, at);
    if (kp_is_async(call, KP_COPY) && (call->flags & KP_FROM_HOST))
        match_arguments(matcher, at);

    call = kp_peek(matcher, at);
    bool reads = kp_is_small_copy(call, KP_TO_HOST);
    bool is_access = reads || kp_is_small_copy(call, KP_FROM_HOST);
    if (is_access &&
        kp_framework_of_site(&matcher->sites->all.items[matcher->site])->waits_around_copies) {
        ptrdiff_t first = at, last = at;
        while (is_around_copy(kp_peek(matcher, first - 1)))
            first--;
        while (is_around_copy(kp_peek(matcher, last + 1)))
            last++;
        kp_mark_access(matcher, first, at, last, reads ? KP_ROLE_READ : KP_ROLE_WRITE);
    } else if (is_access) {
        /* Taichi frees the buffer of a kernel's result between reading it and waiting. */
        ptrdiff_t last = at + (kp_is_async(kp_peek(matcher, at + 1), KP_FREE) &&
                               kp_peek(matcher, at + 1)->destination == call->source);
        /* A read into pinned memory is not over until a wait, which C has on a line of its own. */
        if (reads && kp_is_async(call, KP_COPY) && (call->flags & KP_PINNED) &&
            last + 1 < matcher->count)
            matcher->site = matcher->site_of_call[matcher->order[last + 1]];
        /* PyOpenCL also waits for the event of a copy that has blocked. */
        kp_mark_access(matcher, at, at,
                       call->flags & (KP_ASYNC | KP_BLOCKING) ? kp_through_wait(matcher, last) : at,
                       reads ? KP_ROLE_READ : KP_ROLE_WRITE);
    } else if (call->category == KP_MEMSET && call->bytes <= KP_SCALAR_BYTES) {
        matcher->roles[matcher->order[at]] = KP_ROLE_FILL;
    }
}

/* Patterns are matched outwards from these calls. */
static bool is_clue(const struct kp_matcher *matcher, const struct kp_call *call)
{
    return call->category == KP_COPY || call->category == KP_MEMSET || call->category == KP_ALLOC ||
           (call->category == KP_LAUNCH && matcher->accessors[call->object]);
}

static void match_all(struct kp_matcher *matcher, const struct thread *thread,
                      void (*match)(struct kp_matcher *, ptrdiff_t))
{
    matcher->order = thread->calls.items;
    matcher->count = (ptrdiff_t)thread->calls.count;
    KP_EACH (at, thread->clues) {
        matcher->site = matcher->site_of_call[matcher->order[*at]];
        match(matcher, *at);
    }
}

const struct kp_accessor **kp_find_accessors(const struct kp_timeline *timeline,
                                             struct kp_pool *pool)
{
    const struct kp_accessor **accessors =
        KP_NEW(pool, const struct kp_accessor *, timeline->shapes.count);
    for (size_t i = 0; i < timeline->shapes.count; i++) {
        const struct kp_accessor *accessor = accessor_of(&timeline->shapes.items[i]);
        if (accessor)
            accessors[i] = accessor;
    }
    return accessors;
}

uint8_t *kp_find_scalars(const struct kp_timeline *timeline, const struct kp_sites *sites,
                         const struct kp_accessor **accessors, struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    struct kp_matcher matcher = {timeline, sites, sites->of_call, accessors,
                                 KP_NEW(pool, uint8_t, timeline->calls.count)};
    struct thread *threads = KP_NEW(&scratch, struct thread, timeline->threads.count);
    KP_EACH (call, timeline->calls) {
        struct thread *thread = &threads[call->thread];
        if (!kp_took_effect(call) && !kp_is_poll(call))
            continue;
        if (is_clue(&matcher, call))
            KP_PUSH(thread->clues, (uint32_t)thread->calls.count);
        KP_PUSH(thread->calls, (uint32_t)(call - timeline->calls.items));
    }
    for (struct thread *thread = threads; thread < threads + timeline->threads.count; thread++) {
        match_all(&matcher, thread, match_framework_pattern);
        match_all(&matcher, thread, match_plain_pattern);
        free(thread->calls.items);
        free(thread->clues.items);
    }
    return matcher.roles;
}
