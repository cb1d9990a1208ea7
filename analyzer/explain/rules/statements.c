/* A fix that rewrites a statement takes its helper kernels and their dispatch away too. */
#include "analyzer/explain/rules/rule.h"

enum {
    MANY_READS = 8,          /* of one line in a step */
    LONGEST_HELPER_NS = 5000 /* a kernel on one element takes a microsecond or two */
};

/* What the stacks of a line's suspects call for. */
struct line {
    const struct kp_tip *tip; /* one that fits those stacks alone, or NULL */
    bool in_library;
    uint32_t blamed; /* the line that stands for it */
};

static struct line *find_lines(const struct kp_inquiry *inquiry, struct kp_pool *pool)
{
    KP_SCRATCH_MAP(seen);
    KP_SCRATCH_MAP(first_lines);
    struct line *lines = KP_NEW(pool, struct line, inquiry->sites->all.count);
    KP_EACH (suspect, inquiry->suspects) {
        uint64_t key = kp_stack_key(kp_call_at(inquiry, suspect->call));
        if (!suspect->wording || kp_map_get(&seen, key))
            continue;
        kp_map_put(&seen, key, 1);
        struct line *line = &lines[suspect->site];
        uint32_t stack = kp_stack_of_call(inquiry, suspect->call);
        const struct kp_tip *tip =
            kp_tip_for(inquiry, suspect->site, stack, suspect->wording->topic);
        if (kp_library_that_waits(inquiry, suspect->site, stack, tip)) {
            line->in_library = true;
        } else if (tip && tip->seen && !(line->tip && line->tip->setting)) {
            if (!kp_map_get(&first_lines, (uintptr_t)tip))
                kp_map_put(&first_lines, (uintptr_t)tip, suspect->site + 1);
            line->tip = tip;
            line->blamed =
                tip->setting ? kp_map_get(&first_lines, (uintptr_t)tip) - 1 : suspect->site;
        }
    }
    return lines;
}

/* `known` holds 2 for a stack that is, and 1 for one that is not. */
static bool is_beneath(const struct kp_inquiry *inquiry, uint32_t call, const struct kp_tip *tip,
                       struct kp_map *known)
{
    uint32_t stack = kp_stack_of_call(inquiry, call);
    if (!kp_map_get(known, stack))
        kp_map_put(known, stack, 1 + kp_stack_shows(inquiry->gaps->stacks, stack, tip->seen));
    return kp_map_get(known, stack) == 2;
}

void kp_suspect_helpers(struct kp_inquiry *inquiry)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(known);
    const struct line *lines = find_lines(inquiry, &scratch);
    bool *suspected = KP_NEW(&scratch, bool, inquiry->timeline->calls.count);
    KP_EACH (suspect, inquiry->suspects) {
        const struct line *line = &lines[suspect->site];
        suspected[suspect->call] = true;
        if (line->tip && is_beneath(inquiry, suspect->call, line->tip, &known))
            suspect->site = line->blamed;
    }
    KP_EACH_CALL (index, inquiry->window) {
        const struct line *line = &lines[kp_site_of(inquiry, index)];
        if (line->tip && line->tip->whole && is_beneath(inquiry, index, line->tip, &known)) {
            if (!suspected[index])
                kp_suspect(inquiry, index, line->blamed, NULL);
            inquiry->claims[index] |= KP_CLAIMS_HELPER;
        }
    }
}

static bool works_on_one_element(const struct kp_inquiry *inquiry, uint32_t index)
{
    const struct kp_timeline *timeline = inquiry->timeline;
    const struct kp_call *call = kp_call_at(inquiry, index);
    return call->category == KP_LAUNCH && call->operation != KP_NONE && !inquiry->roles[index] &&
           kp_framework_at(inquiry, index)->launches_for_operators &&
           kp_is_single(timeline->shapes.items[call->object].grid) &&
           inquiry->graph->untraced.operations[call->operation].duration <= LONGEST_HELPER_NS;
}

struct tally {
    uint32_t step, reads, last; /* of a line, in the step that it last read in */
};

const bool *kp_suspect_element_work(struct kp_inquiry *inquiry, struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    const struct line *known = find_lines(inquiry, &scratch);
    struct tally *tallies = KP_NEW(&scratch, struct tally, inquiry->sites->all.count);
    bool *lines = KP_NEW(pool, bool, inquiry->sites->all.count);
    KP_EACH (step, inquiry->window->steps) {
        for (uint32_t index = step->first; index < step->end; index++) {
            struct tally *tally = &tallies[kp_site_of(inquiry, index)];
            if (inquiry->roles[index] == KP_ROLE_READ)
                *tally = (struct tally){step->end, tally->step == step->end ? tally->reads + 1 : 1,
                                        index};
        }
        for (uint32_t index = step->first; index < step->end; index++) {
            uint32_t site = kp_site_of(inquiry, index);
            const struct tally *tally = &tallies[site];
            if (site && !known[site].tip && !known[site].in_library && tally->step == step->end &&
                tally->reads >= MANY_READS && index < tally->last &&
                works_on_one_element(inquiry, index)) {
                kp_suspect(inquiry, index, site, NULL);
                inquiry->claims[index] |= KP_CLAIMS_HELPER;
                lines[site] = true;
            }
        }
    }
    return lines;
}
