#include "analyzer/explain/host/scalars.h"

#include "analyzer/util/text.h"

#include <string.h>

/* How far a pattern may reach. A Taichi kernel makes two calls for each of its top-level loops. */
enum {
    LONGEST_PATTERN = 4096
};

enum kernel_purpose {
    NOT_YET_KNOWN,
    ORDINARY,
    TAICHI_READER,
    TAICHI_WRITER,
    NUMBA_ASSIGNMENT,
    SINGLE_FILL
};

struct thread {
    KP_ARRAY(uint32_t) calls, clues; /* the latter are positions among the former */
};

/* One thread's calls, in order. Positions index `order`. */
struct sequence {
    const struct kp_timeline *timeline;
    const uint32_t *site_of_call;
    uint8_t *purpose_of_shape;
    uint8_t *roles;
    const uint32_t *order;
    ptrdiff_t count;
    uint32_t site; /* of the access being matched */
};

static bool is_single(const uint32_t *sizes)
{
    return sizes[0] == 1 && sizes[1] == 1 && sizes[2] == 1;
}

static enum kernel_purpose purpose_by_name(const struct kp_shape *shape)
{
    if (!shape->name || !is_single(shape->grid))
        return ORDINARY;
    if (kp_has_prefix(shape->name, "snode_reader_"))
        return TAICHI_READER;
    if (kp_has_prefix(shape->name, "snode_writer_"))
        return TAICHI_WRITER;
    if (strstr(shape->name, "devicearray14_assign_kernel"))
        return NUMBA_ASSIGNMENT;
    return is_single(shape->block) && kp_has_prefix(shape->name, "cupy_fill") ? SINGLE_FILL
                                                                              : ORDINARY;
}

static inline enum kernel_purpose purpose_of(const struct sequence *sequence,
                                             const struct kp_call *call)
{
    if (call->category != KP_LAUNCH)
        return ORDINARY;
    uint8_t *purpose = &sequence->purpose_of_shape[call->object];
    if (*purpose == NOT_YET_KNOWN)
        *purpose = (uint8_t)purpose_by_name(&sequence->timeline->shapes.items[call->object]);
    return *purpose;
}

/* The call at this position if it could still join the access, else a call that matches nothing. */
static const struct kp_call *peek(const struct sequence *sequence, ptrdiff_t at)
{
    static const struct kp_call nothing;
    if (at < 0 || at >= sequence->count)
        return &nothing;
    uint32_t index = sequence->order[at];
    return sequence->roles[index] || sequence->site_of_call[index] != sequence->site
               ? &nothing
               : &sequence->timeline->calls.items[index];
}

static void mark(struct sequence *sequence, ptrdiff_t first, ptrdiff_t key, ptrdiff_t last,
                 enum kp_role role)
{
    for (ptrdiff_t at = first; at <= last; at++)
        sequence->roles[sequence->order[at]] =
            role == KP_ROLE_READ ? KP_ROLE_READ_PART : KP_ROLE_WRITE_PART;
    sequence->roles[sequence->order[key]] = (uint8_t)role;
}

static bool is_small_copy(const struct kp_call *call, unsigned direction)
{
    return call->category == KP_COPY && call->bytes && call->bytes <= KP_SCALAR_BYTES &&
           (call->flags & (KP_FROM_HOST | KP_TO_HOST | KP_BATCH)) == direction;
}

static bool is_async(const struct kp_call *call, enum kp_category category)
{
    return call->category == category && (call->flags & KP_ASYNC);
}

/* The last position of the wait that follows `at`: a synchronise or a run of polls. */
static ptrdiff_t through_wait(const struct sequence *sequence, ptrdiff_t at)
{
    while (kp_is_poll(peek(sequence, at + 1)) && peek(sequence, at + 1)->failed)
        at++;
    if (kp_is_poll(peek(sequence, at + 1)))
        at++;
    return kp_is_sync(peek(sequence, at + 1)) ? at + 1 : at;
}

/* sync, allocations, index upload, look-up, the accessor kernel, frees; a read also has a download
 * and a second sync. The first access also loads the kernel, which stays a load. */
static void match_taichi_field(struct sequence *sequence, ptrdiff_t launch, enum kp_role role)
{
    ptrdiff_t first = launch, last = launch;
    for (const struct kp_call *call;
         call = peek(sequence, first - 1),
         call->category == KP_LOOKUP || is_async(call, KP_ALLOC) || is_async(call, KP_COPY);)
        first--;
    if (peek(sequence, first - 1)->category == KP_SYNC_STREAM)
        first--;
    for (const struct kp_call *call;
         call = peek(sequence, last + 1),
         is_async(call, KP_FREE) || (role == KP_ROLE_READ && is_small_copy(call, KP_TO_HOST));)
        last++;
    if (role == KP_ROLE_READ && peek(sequence, last + 1)->category == KP_SYNC_STREAM)
        last++;
    mark(sequence, first, launch, last, role);
}

/* A staging buffer is allocated, cleared, copied down and up, and freed. The copy between it and
 * the array comes first in a read and last in a write. */
static void match_taichi_ndarray(struct sequence *sequence, ptrdiff_t allocation)
{
    uint64_t staging = peek(sequence, allocation)->destination;
    bool down = false, up = false;
    enum kp_role role = KP_ROLE_NONE;
    ptrdiff_t last = allocation + 1;
    for (const struct kp_call *call; (call = peek(sequence, last))->category != KP_FREE; last++) {
        if (is_small_copy(call, KP_TO_HOST) && call->source == staging)
            down = true;
        else if (is_small_copy(call, KP_FROM_HOST) && call->destination == staging)
            up = true;
        else if (is_small_copy(call, 0) &&
                 (call->source == staging || call->destination == staging))
            role = call->source == staging ? KP_ROLE_WRITE : KP_ROLE_READ;
        else if (call->category != KP_MEMSET && !kp_is_sync(call))
            return;
    }
    if (!down || !up || !role || peek(sequence, last)->destination != staging)
        return;
    bool after_sync = role == KP_ROLE_READ && kp_is_sync(peek(sequence, allocation - 1));
    mark(sequence, allocation - after_sync, allocation, last, role);
}

/* The value is uploaded to a new buffer and assigned by a kernel. On first use that kernel is
 * compiled and loaded in between. */
static void match_numba_assignment(struct sequence *sequence, ptrdiff_t launch)
{
    ptrdiff_t upload = launch - 1;
    for (; upload >= 0 && launch - upload < LONGEST_PATTERN; upload--) {
        uint8_t category = sequence->timeline->calls.items[sequence->order[upload]].category;
        if (category == KP_COPY || category == KP_LAUNCH)
            break;
    }
    if (!is_small_copy(peek(sequence, upload), KP_FROM_HOST))
        return;
    ptrdiff_t first = upload - (peek(sequence, upload - 1)->category == KP_ALLOC);
    mark(sequence, first, upload, upload, KP_ROLE_WRITE);
    for (ptrdiff_t at = launch, last = through_wait(sequence, launch); at <= last; at++)
        sequence->roles[sequence->order[at]] = KP_ROLE_WRITE_PART;
}

/* An upload to a buffer that was allocated just before the launches and is freed right after. */
static void match_arguments(struct sequence *sequence, ptrdiff_t upload)
{
    const struct kp_call *allocation = peek(sequence, upload - 1), *copy = peek(sequence, upload);
    if (!is_async(allocation, KP_ALLOC) || allocation->destination != copy->destination)
        return;
    bool launched = false;
    for (ptrdiff_t at = upload + 1; at - upload < LONGEST_PATTERN; at++) {
        const struct kp_call *call = peek(sequence, at);
        if (launched && is_async(call, KP_FREE) && call->destination == copy->destination) {
            sequence->roles[sequence->order[upload]] = KP_ROLE_ARGUMENTS;
            return;
        }
        launched |= call->category == KP_LAUNCH;
        if (call->category != KP_LAUNCH && call->category != KP_LOOKUP &&
            call->category != KP_QUERY && !is_async(call, KP_FREE))
            return;
    }
}

static void match_framework_pattern(struct sequence *sequence, ptrdiff_t at)
{
    const struct kp_call *call = peek(sequence, at);
    enum kernel_purpose purpose = purpose_of(sequence, call);
    if (purpose == TAICHI_READER || purpose == TAICHI_WRITER)
        match_taichi_field(sequence, at, purpose == TAICHI_READER ? KP_ROLE_READ : KP_ROLE_WRITE);
    else if (purpose == NUMBA_ASSIGNMENT)
        match_numba_assignment(sequence, at);
    else if (call->category == KP_ALLOC && !(call->flags & KP_ASYNC) &&
             call->bytes <= KP_SCALAR_BYTES)
        match_taichi_ndarray(sequence, at);
}

static void match_plain_pattern(struct sequence *sequence, ptrdiff_t at)
{
    const struct kp_call *call = peek(sequence, at);
    if (is_async(call, KP_COPY) && (call->flags & KP_FROM_HOST))
        match_arguments(sequence, at);

    call = peek(sequence, at);
    bool reads = is_small_copy(call, KP_TO_HOST);
    if (reads || is_small_copy(call, KP_FROM_HOST)) {
        /* Taichi frees the buffer of a kernel's result between reading it and waiting. */
        ptrdiff_t last = at + (is_async(peek(sequence, at + 1), KP_FREE) &&
                               peek(sequence, at + 1)->destination == call->source);
        /* A read into pinned memory is not over until a wait, which C has on a line of its own. */
        if (reads && is_async(call, KP_COPY) && (call->flags & KP_PINNED) &&
            last + 1 < sequence->count)
            sequence->site = sequence->site_of_call[sequence->order[last + 1]];
        /* PyOpenCL also waits for the event of a copy that has blocked. */
        mark(sequence, at, at,
             call->flags & (KP_ASYNC | KP_BLOCKING) ? through_wait(sequence, last) : at,
             reads ? KP_ROLE_READ : KP_ROLE_WRITE);
    } else if ((call->category == KP_MEMSET && call->bytes <= KP_SCALAR_BYTES) ||
               purpose_of(sequence, call) == SINGLE_FILL) {
        sequence->roles[sequence->order[at]] = KP_ROLE_FILL;
    }
}

/* Patterns are matched outwards from these calls. */
static bool is_clue(const struct sequence *sequence, const struct kp_call *call)
{
    return call->category == KP_COPY || call->category == KP_MEMSET || call->category == KP_ALLOC ||
           purpose_of(sequence, call) != ORDINARY;
}

static void match_all(struct sequence *sequence, const struct thread *thread,
                      void (*match)(struct sequence *, ptrdiff_t))
{
    sequence->order = thread->calls.items;
    sequence->count = (ptrdiff_t)thread->calls.count;
    KP_EACH (at, thread->clues) {
        sequence->site = sequence->site_of_call[sequence->order[*at]];
        match(sequence, *at);
    }
}

uint8_t *kp_find_scalars(const struct kp_timeline *timeline, const struct kp_sites *sites,
                         struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    struct sequence sequence = {timeline, sites->of_call,
                                KP_NEW(&scratch, uint8_t, timeline->shapes.count),
                                KP_NEW(pool, uint8_t, timeline->calls.count)};
    struct thread *threads = KP_NEW(&scratch, struct thread, timeline->threads.count);
    KP_EACH (call, timeline->calls) {
        struct thread *thread = &threads[call->thread];
        if (!kp_took_effect(call) && !kp_is_poll(call))
            continue;
        if (is_clue(&sequence, call))
            KP_PUSH(thread->clues, (uint32_t)thread->calls.count);
        KP_PUSH(thread->calls, (uint32_t)(call - timeline->calls.items));
    }
    for (struct thread *thread = threads; thread < threads + timeline->threads.count; thread++) {
        match_all(&sequence, thread, match_framework_pattern);
        match_all(&sequence, thread, match_plain_pattern);
        free(thread->calls.items);
        free(thread->clues.items);
    }
    return sequence.roles;
}
