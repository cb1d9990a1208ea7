#include "preload/stacks/native/stack.h"

#include "preload/base/clock.h"
#include "preload/base/forks.h"
#include "preload/base/hot.h"
#include "preload/output/journal.h"
#include "preload/stacks/generated.h"
#include "preload/stacks/modules.h"
#include "preload/stacks/runtime.h"

enum {
    FIRST_LINKS = 1 << 9,
    FIRST_ID_SLOTS = 1 << 10,
};

struct reading {
    struct kp_evidence *evidence;
    uint32_t count;
    struct kp_trail trail;
};

struct unwinding {
    struct kp_native_stacks *stacks;
    struct reading *reading;
    struct kp_native_link link;    /* the latest, whose distance is not known yet */
    const uintptr_t *frame_record; /* of the function that was called from the next frame */
};

#ifdef __x86_64__

static const uintptr_t *slot_into(struct _Unwind_Context *frame, struct unwinding *unwinding)
{
    (void)unwinding;
    return (const uintptr_t *)kp_unwinder.base(frame) - 1;
}

#else

/* A function saves the link register beside the frame pointer, anywhere in its frame. One that
 * keeps no frame pointer ends the stack. */
static const uintptr_t *slot_into(struct _Unwind_Context *frame, struct unwinding *unwinding)
{
    enum {
        FRAME_POINTER = 29
    };
    const uintptr_t *record = unwinding->frame_record;
    unwinding->frame_record = (const uintptr_t *)_Unwind_GetGR(frame, FRAME_POINTER);
    return record && (uintptr_t)record < _Unwind_GetCFA(frame) - sizeof *record ? record + 1 : NULL;
}

#endif

/* Where the link is, or would go. */
static struct kp_native_link *find_link(struct kp_native_stacks *stacks, struct kp_evidence slot)
{
    uint64_t at = (slot.value + ((uintptr_t)slot.word << 20)) * 0x9e3779b97f4a7c15 >> 48;
    for (;; at++) {
        struct kp_native_link *link = &stacks->links[at & stacks->mask];
        if ((link->slot.word == slot.word && link->slot.value == slot.value) || !link->slot.word)
            return link;
    }
}

static void forget_links(struct kp_native_stacks *stacks)
{
    memset(stacks->links, 0, (stacks->mask + 1) * sizeof *stacks->links);
    stacks->used = 0;
}

static void keep_link(struct kp_native_stacks *stacks, const struct kp_native_link *link)
{
    if (stacks->used > stacks->mask / 4 * 3) {
        forget_links(stacks);
        stacks->mask = (stacks->mask << 2 | 3) % KP_NATIVE_LINKS;
    }
    struct kp_native_link *place = find_link(stacks, link->slot);
    stacks->used += !place->slot.word;
    *place = *link;
}

static void add_link(struct reading *reading, const struct kp_native_link *link)
{
    reading->evidence[reading->count++] = link->slot;
    kp_trail_add(&reading->trail, (struct kp_native_frame){link->address, link->module});
}

/* Returns whether to go on. The interpreter's own stack tells what lies beyond it. */
static bool reach(struct unwinding *unwinding, const uintptr_t *slot)
{
    struct kp_native_link *link = &unwinding->link;
    *link = *find_link(unwinding->stacks, kp_evidence_at(slot));
    if (!link->slot.word) {
        uintptr_t bias = 0, address = kp_unsigned_address(*slot);
        link->slot = kp_evidence_at(slot);
        link->module = kp_module_id((const char *)address - 1, &bias);
        link->address = address - bias;
        if (kp_compiler && (!link->module || kp_compiler->is_image((const char *)address - 1)))
            link->module = KP_GENERATED, link->address = address;
    }
    link->distance = 0;
    add_link(unwinding->reading, link);
    return !link->module || link->module != kp_interpreter.module;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context)
{
    struct unwinding *unwinding = context;
    const uintptr_t *slot = slot_into(frame, unwinding), *last = unwinding->link.slot.word;
    if (slot <= last && unwinding->reading->count == 1)
        return _URC_NO_REASON;
    /* Signal frames and switched stacks keep their return address elsewhere. */
    uintptr_t address = kp_unwinder.address(frame);
    if (!address || slot <= last || slot - last > UINT32_MAX ||
        kp_unsigned_address(*slot) != address)
        return _URC_END_OF_STACK;
    unwinding->link.distance = (uint32_t)(slot - last);
    keep_link(unwinding->stacks, &unwinding->link);
    bool more = unwinding->reading->count < KP_NATIVE_DEPTH && reach(unwinding, slot);
    return more ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static KP_SLOW void unwind_slow(struct kp_native_stacks *stacks, const uintptr_t *innermost,
                                struct reading *reading)
{
    uint64_t start = kp_now();
    if (!stacks->mask) {
        stacks->mask = FIRST_LINKS - 1;
        stacks->ids = (struct kp_id_cache){stacks->id_slots, FIRST_ID_SLOTS, 0, KP_NATIVE_ID_SLOTS};
    }
    uintptr_t unloads = kp_count_unloads();
    if (stacks->unloads != unloads && stacks->used)
        forget_links(stacks);
    stacks->unloads = unloads;

    reading->count = reading->trail.depth = 0;
    struct unwinding unwinding = {stacks, reading};
    kp_hold_forks(); /* some unwinders search the loader's list */
    if (reach(&unwinding, innermost))
        kp_unwinder.backtrace(add_frame, &unwinding);
    kp_release_forks();
    keep_link(stacks, &unwinding.link);
    kp_record_own_time(start);
}

/* Returns false at a link that is not known. */
static bool follow_links(struct kp_native_stacks *stacks, const uintptr_t *slot,
                         struct reading *reading)
{
    for (;;) {
        const struct kp_native_link *link = find_link(stacks, kp_evidence_at(slot));
        if (!link->slot.word)
            return false;
        add_link(reading, link);
        if (!link->distance || reading->count == KP_NATIVE_DEPTH)
            return true;
        slot += link->distance;
    }
}

struct kp_native_stack kp_native_stack(struct kp_native_stacks *stacks, const uintptr_t *innermost,
                                       struct kp_evidence evidence[KP_NATIVE_EVIDENCE])
{
    struct reading reading;
    reading.evidence = evidence;
    reading.count = reading.trail.depth = 0;
    if (stacks->unloads != KP_PEEK(kp_unloads) || !follow_links(stacks, innermost, &reading))
        unwind_slow(stacks, innermost, &reading);
    /* Another library may come to lie at the same addresses. */
    evidence[reading.count] = (struct kp_evidence){(const uintptr_t *)&kp_unloads, stacks->unloads};
    return (struct kp_native_stack){
        kp_trail_id(&reading.trail, reading.count < KP_NATIVE_DEPTH, &stacks->ids),
        reading.count + 1};
}
