#include "analyzer/explain/loops/choice.h"

#include "analyzer/explain/tree/code.h"

enum {
    MOST_HANDED_OVER = 10, /* times its own work; a thread that does less may only be watching */
};

/* Of their kernels' names: two loops that share so many do the same work. */
static const double same_work = 0.5;
/* What each other thing that two loops have in common counts for, beside all their kernels. */
static const double trait_in_common = 0.25;

/* A loop that only waits, as a library's polling thread does, is taken only for want of another. */
static const double watching = 1e-9;

/* Start-up has loops too: it uploads and initialises weights, and tunes kernels. */
static bool may_be_the_step(const struct kp_loops *loops, const struct kp_loop *loop)
{
    int64_t length = loop->time.end - loop->time.start;
    bool is_users = !loop->under.position.file && (loop->site.position.file || loop->site.module);
    return (loop->launches && (is_users || loop->calls * 2 >= loops->flow->calls)) ||
           KP_MAX(loop->ns, length) * KP_LISTED_DIVISOR >= loops->time.end - loops->time.start;
}

static double weight_within(const struct kp_loop *loop, struct kp_stretch time)
{
    return loop->weight * (loop->submits ? 1 : watching) * (double)kp_overlap(loop->time, time) /
           (double)KP_MAX(loop->time.end - loop->time.start, 1);
}

static bool is_beneath(const struct kp_places *places, const bool *marked, uint32_t place)
{
    while (place && !marked[place])
        place = places->all.items[place].parent;
    return place;
}

/* Among those inside `outer`, and beneath a marked place if there are marks. An outer loop weighs
 * no less than those in it, and comes first. */
static uint32_t heaviest(const struct kp_loops *loops, uint32_t outer, const bool *marked,
                         struct kp_stretch time)
{
    uint32_t best = KP_NONE;
    double most = 0;
    for (uint32_t i = outer + 1; i < loops->all.count; i++) {
        const struct kp_loop *loop = &loops->all.items[i];
        double weight = weight_within(loop, time);
        if (loop->shown && loop->steps >= KP_FEWEST_STEPS && weight > most &&
            !kp_loop_holds(loops, best, i) &&
            (outer == KP_NONE ? marked || may_be_the_step(loops, loop)
                              : kp_loop_holds(loops, outer, i)) &&
            (!marked || is_beneath(&loops->places, marked, loop->place)))
            best = i, most = weight;
    }
    return best;
}

static uint32_t go_inward(const struct kp_loops *loops, uint32_t index, struct kp_stretch time)
{
    while (index != KP_NONE) {
        const struct kp_loop *loop = &loops->all.items[index];
        uint32_t inner = loop->calls / loop->steps > KP_MOST_CALLS_OF_STEP
                             ? heaviest(loops, index, NULL, time)
                             : KP_NONE;
        if (inner == KP_NONE || loops->all.items[inner].calls * 2 < loop->calls)
            break;
        index = inner;
    }
    return index;
}

/* A thread that works for another's loop goes round more often than that one, all the while. */
static uint32_t go_outward(const struct kp_loops *loops, uint32_t index)
{
    if (index == KP_NONE || loops->all.items[index].parent != KP_NONE)
        return index;
    const struct kp_loop *worker = &loops->all.items[index], *best = worker;
    KP_EACH (loop, loops->all)
        if (loop->parent == KP_NONE && loop->shown && loop->launches &&
            loop->steps >= KP_FEWEST_STEPS && loop->steps * 2 <= best->steps &&
            loop->weight * MOST_HANDED_OVER >= worker->weight &&
            kp_overlap(loop->time, worker->time) * 4 >= (worker->time.end - worker->time.start) * 3)
            best = loop;
    return (uint32_t)(best - loops->all.items);
}

uint32_t kp_usual_loop(const struct kp_loops *loops, struct kp_stretch within)
{
    return go_inward(loops, go_outward(loops, heaviest(loops, KP_NONE, NULL, within)), within);
}

struct search {
    const struct kp_loops *loops;
    const struct kp_timeline *timeline;
    const char *typed;
    struct kp_map files; /* 2 for one that is meant, 1 for any other */
    bool *holds;         /* by loop */
};

static bool is_meant(struct search *search, const char *file)
{
    if (file && !kp_map_get(&search->files, (uintptr_t)file))
        kp_map_put(&search->files, (uintptr_t)file,
                   1 + kp_names_file(search->timeline, search->typed, file));
    return file && kp_map_get(&search->files, (uintptr_t)file) == 2;
}

static void note_holder(const struct search *search, uint32_t loop)
{
    while (loop != KP_NONE && !search->loops->all.items[loop].shown)
        loop = search->loops->all.items[loop].parent;
    if (loop != KP_NONE)
        search->holds[loop] = true;
}

uint32_t kp_loop_at(const struct kp_loops *loops, const struct kp_timeline *timeline,
                    const char *typed)
{
    KP_SCRATCH(scratch);
    const char *colon = strrchr(typed, ':');
    if (!colon)
        return KP_NONE;
    const char *file = kp_format(&scratch, "%.*s", (int)(colon - typed), typed);
    unsigned long line = strtoul(colon + 1, NULL, 10);
    struct search search = {loops, timeline, file,
                            .holds = KP_NEW(&scratch, bool, loops->all.count)};
    bool *marked = KP_NEW(&scratch, bool, loops->places.all.count);
    for (size_t i = 0; i < loops->places.all.count; i++) {
        const struct kp_place *place = &loops->places.all.items[i];
        marked[i] = place->kind == KP_PLACE_CALL && place->position.line == line &&
                    is_meant(&search, place->position.file);
        if (marked[i])
            note_holder(&search, loops->of_place[i]);
    }
    KP_EACH (lines, loops->lines)
        if (lines->first <= line && line <= lines->last && is_meant(&search, lines->file))
            note_holder(&search, lines->loop);
    for (uint32_t i = 0; i < loops->all.count; i++) {
        const struct kp_loop *loop = &loops->all.items[i];
        search.holds[i] |= loop->shown && loop->site.position.line == line &&
                           is_meant(&search, loop->site.position.file);
    }
    kp_map_deinit(&search.files);

    /* One function may be called from several places, each with loops of its own. */
    uint32_t best = KP_NONE;
    for (uint32_t i = (uint32_t)loops->all.count; i--;) {
        const struct kp_loop *loop = &loops->all.items[i];
        if (!search.holds[i])
            continue;
        for (uint32_t at = loop->parent; at != KP_NONE; at = loops->all.items[at].parent)
            search.holds[at] = false;
        best = best == KP_NONE || loop->weight >= loops->all.items[best].weight ? i : best;
    }
    return best != KP_NONE
               ? best
               : go_inward(loops, heaviest(loops, KP_NONE, marked, loops->time), loops->time);
}

bool kp_matters(const struct kp_loops *loops, const struct kp_loop *loop, int64_t idle)
{
    return loop->shown &&
           loop->ns >= (loops->time.end - loops->time.start - idle) / KP_LISTED_DIVISOR;
}

static double shared_work(const struct kp_likeness *one, const struct kp_likeness *other)
{
    int both = 0, either = 0;
    for (size_t i = 0; i < KP_COUNT(one->kernels); i++) {
        both += __builtin_popcountll(one->kernels[i] & other->kernels[i]);
        either += __builtin_popcountll(one->kernels[i] | other->kernels[i]);
    }
    return (double)both / KP_MAX(either, 1);
}

/* 0 for loops that have too little in common to be the same. */
static double resemblance(const struct kp_likeness *one, const struct kp_likeness *other)
{
    double work = shared_work(one, other);
    bool same_way = one->functions == other->functions, same_count = one->steps == other->steps;
    bool same_depth = one->depth == other->depth;
    if (work < same_work && !(one->file == other->file && same_way && same_depth && same_count))
        return 0;
    return work + trait_in_common * (same_way + 2 * same_depth + 2 * same_count);
}

uint32_t kp_loop_like(const struct kp_loops *loops, const struct kp_likeness *other, uint32_t usual)
{
    uint32_t best = usual;
    double most = usual == KP_NONE ? 0 : resemblance(&loops->all.items[usual].likeness, other);
    for (uint32_t i = 0; i < loops->all.count; i++) {
        const struct kp_loop *loop = &loops->all.items[i];
        double score = loop->shown ? resemblance(&loop->likeness, other) : 0;
        /* Another program has loops of its own, which only the same file or count can overrule. */
        if (score > most &&
            (usual == KP_NONE || loop->likeness.file == other->file || loop->steps == other->steps))
            best = i, most = score;
    }
    return best;
}

bool kp_differ_in_depth(const struct kp_likeness *one, const struct kp_likeness *other)
{
    return one->file == other->file && one->depth && other->depth && one->depth != other->depth &&
           one->functions == other->functions && shared_work(one, other) > 0;
}
