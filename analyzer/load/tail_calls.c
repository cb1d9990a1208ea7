#include "analyzer/load/tail_calls.h"

#include <dwarf.h>
#include <string.h>

enum {
    DEEPEST_SCOPE = 256
};

#define EACH_CHILD(child, parent)                                   \
    for (int missing = dwarf_child(parent, &(child)); missing == 0; \
         missing = dwarf_siblingof(&(child), &(child)))

const char *kp_dwarf_function_name(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return name ? name : dwarf_diename(function);
}

/* Before DWARF 5 these were GNU's, with attributes of other names. */
static bool is_call_site(Dwarf_Die *entry)
{
    return dwarf_tag(entry) == DW_TAG_call_site || dwarf_tag(entry) == DW_TAG_GNU_call_site;
}

static Dwarf_Attribute *either(Dwarf_Die *entry, unsigned name, unsigned older,
                               Dwarf_Attribute *attribute)
{
    return dwarf_attr(entry, name, attribute) ?: dwarf_attr(entry, older, attribute);
}

/* An address inside its instruction, or 0. */
static Dwarf_Addr address_of(Dwarf_Die *site)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr address;
    if (dwarf_formaddr(either(site, DW_AT_call_return_pc, DW_AT_low_pc, &attribute), &address) == 0)
        return address - 1;
    return dwarf_formaddr(dwarf_attr(site, DW_AT_call_pc, &attribute), &address) == 0 ? address : 0;
}

static const char *target_of(Dwarf_Die *site)
{
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    return dwarf_formref_die(either(site, DW_AT_call_origin, DW_AT_abstract_origin, &attribute),
                             &target)
               ? kp_dwarf_function_name(&target)
               : NULL;
}

const char *kp_find_callee(Dwarf_Die *scopes, int count, Dwarf_Addr return_address)
{
    for (int i = 0; i < count && (!i || dwarf_tag(&scopes[i - 1]) != DW_TAG_subprogram); i++) {
        Dwarf_Die child;
        EACH_CHILD (child, &scopes[i])
            if (is_call_site(&child) && address_of(&child) + 1 == return_address)
                return target_of(&child);
    }
    return NULL;
}

void kp_find_jumps(struct kp_callee *callee, Dwarf_Die *scope, struct kp_timeline *timeline,
                   struct kp_pool *pool)
{
    Dwarf_Die path[DEEPEST_SCOPE];
    for (int depth = dwarf_child(scope, path) == 0 ? 0 : -1; depth >= 0;) {
        Dwarf_Die *entry = &path[depth];
        Dwarf_Attribute attribute;
        if (is_call_site(entry) && address_of(entry) &&
            either(entry, DW_AT_call_tail_call, DW_AT_GNU_tail_call, &attribute))
            KP_PUSH_IN(pool, callee->jumps,
                       (struct kp_jump){address_of(entry), kp_intern(timeline, target_of(entry))});
        bool holds_code = dwarf_tag(entry) == DW_TAG_lexical_block ||
                          dwarf_tag(entry) == DW_TAG_inlined_subroutine;
        if (holds_code && depth + 1 < DEEPEST_SCOPE && dwarf_child(entry, entry + 1) == 0)
            depth++;
        else
            while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
                depth--;
    }
}

/* The compiler's copies of a function, and its cold part, have a dot and more after its name. */
static bool is_named(const char *symbol, const char *name)
{
    size_t size = name ? strlen(name) : 0;
    return size && symbol && !strncmp(symbol, name, size) && (!symbol[size] || symbol[size] == '.');
}

/* The only jump to that function; or, if there is none, the only jump. */
static const struct kp_jump *choose(const struct kp_callee *callee, const char *next)
{
    const struct kp_jump *chosen = NULL;
    KP_EACH (jump, callee->jumps)
        if (is_named(next, jump->target)) {
            if (chosen)
                return NULL;
            chosen = jump;
        }
    return chosen ? chosen : callee->jumps.count == 1 ? callee->jumps.items : NULL;
}

static void copy_positions(struct kp_timeline *timeline, uint32_t first, uint32_t count)
{
    for (uint32_t i = first; i < first + count; i++) {
        struct kp_position position = timeline->positions.items[i];
        KP_PUSH(timeline->positions, position);
    }
}

static void add_jump(struct kp_timeline *timeline, struct kp_frame *frame,
                     const struct kp_jump *jump, bool is_inner)
{
    if (!jump)
        return;
    uint32_t first = (uint32_t)timeline->positions.count;
    copy_positions(timeline, jump->first_position, is_inner ? jump->position_count : 0);
    copy_positions(timeline, frame->first_position, frame->position_count);
    copy_positions(timeline, jump->first_position, is_inner ? 0 : jump->position_count);
    frame->first_position = first;
    frame->position_count += jump->position_count;
}

/* A frame comes after its caller, so going backward meets it first. */
void kp_restore_jumps(struct kp_timeline *timeline, const struct kp_callee *const *callees)
{
    KP_SCRATCH(scratch);
    bool *goes_on = KP_NEW(&scratch, bool, timeline->frames.count);
    for (size_t i = timeline->frames.count; --i;) {
        struct kp_frame *frame = &timeline->frames.items[i];
        const struct kp_callee *called = callees[frame->caller];
        if (frame->language == KP_LANGUAGE_LABEL)
            continue;
        goes_on[frame->caller] = true;
        if (!frame->module || !frame->position_count)
            continue;
        const char *own =
            timeline->positions.items[frame->first_position + frame->position_count - 1].function;
        if (callees[i] && !goes_on[i])
            add_jump(timeline, frame, choose(callees[i], NULL), true);
        if (called && !is_named(own, called->name) &&
            (own || frame->module != timeline->frames.items[frame->caller].module))
            add_jump(timeline, frame, choose(called, own), false);
    }
}
