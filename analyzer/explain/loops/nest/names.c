#include "analyzer/explain/loops/nest/names.h"

static struct kp_site site_of(struct kp_stacks *stacks, const struct kp_place *place)
{
    struct kp_site site = {place->position, place->position.file ? NULL : place->module};
    if (place->module)
        site.position.function = kp_function_name(stacks, site.position.function);
    return site;
}

/* From this place outward, the innermost call of the most promising owner; or 0. */
static uint32_t best_above(const struct kp_places *places, uint32_t place)
{
    uint32_t best = 0;
    int best_rank = -1;
    for (; place; place = places->all.items[place].parent) {
        const struct kp_place *at = &places->all.items[place];
        int rank = (int)at->owner * 2 + !!at->position.file;
        if (at->kind == KP_PLACE_CALL && at->owner >= KP_OWNER_PACKAGE && rank > best_rank)
            best = place, best_rank = rank;
    }
    return best;
}

static uint32_t outermost_users(const struct kp_places *places, uint32_t leaf, uint32_t top)
{
    uint32_t found = 0;
    for (; leaf >= top && leaf; leaf = places->all.items[leaf].parent)
        if (places->all.items[leaf].kind == KP_PLACE_CALL && kp_is_users(&places->all.items[leaf]))
            found = leaf;
    return found;
}

static void describe_way(struct kp_likeness *likeness, const struct kp_places *places,
                         const struct kp_cycle *cycle)
{
    for (uint32_t at = cycle->first; at; at = places->all.items[at].parent) {
        const struct kp_place *place = &places->all.items[at];
        if (place->kind == KP_PLACE_FUNCTION && (kp_is_interpreted(place) || kp_is_users(place)))
            likeness->functions = kp_mix_text(likeness->functions, place->position.function);
        if (kp_is_users(place) && place->position.file)
            likeness->file = kp_mix_text(0, basename(place->position.file));
        const struct kp_statement *loop = at == cycle->first ? cycle->statement : place->statement;
        for (; cycle->statement && (loop = kp_enclosing(loop, KP_CONSTRUCT_LOOP));
             loop = loop->outer)
            likeness->depth++;
    }
}

void kp_name_loop(struct kp_loop *loop, struct kp_stacks *stacks, const struct kp_places *places,
                  const struct kp_cycle *cycle, uint32_t leaf)
{
    const struct kp_place *first = &places->all.items[cycle->first];
    uint32_t above = best_above(places, first->parent), named = above;
    /* A server's own loop, and a thread's, are known by the user's function that they run. */
    uint32_t beneath = outermost_users(places, leaf, cycle->first);
    if (first->kind == KP_PLACE_CALL && !first->standard &&
        (cycle->statement ? first->owner != KP_OWNER_GENERATED : first->owner >= KP_OWNER_PACKAGE))
        named = cycle->first;
    else if (beneath && (first->standard || !above))
        named = beneath;
    loop->within = first->position;
    loop->within.file = first->position.file ? first->position.file : first->module;
    loop->place = cycle->first;
    loop->site = site_of(stacks, &places->all.items[named]);
    if (named == cycle->first && cycle->statement)
        loop->site.position.line = cycle->statement->construct.line;
    if (!kp_is_users(&places->all.items[named]) && kp_is_users(&places->all.items[above]))
        loop->under = site_of(stacks, &places->all.items[above]);
    describe_way(&loop->likeness, places, cycle);
}
