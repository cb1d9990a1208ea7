#include "analyzer/explain/loops/nest/places.h"

#include "analyzer/explain/host/lines.h"

struct builder {
    struct kp_places places;
    struct kp_stacks *stacks;
    struct kp_map numbers;
    uint32_t *of_python; /* by the timeline's frame; 0 until it is known */
    const char *kernel;  /* that the spot being added launches, or "" */
    struct kp_pool *pool;
};

static uint32_t add_place(struct builder *builder, uint64_t key, struct kp_place place)
{
    uint32_t number =
        kp_map_number(&builder->numbers, kp_mix((uint64_t)place.parent << 2 | place.kind, key));
    if (number == builder->places.all.count) {
        place.in_framework |= builder->places.all.items[place.parent].in_framework;
        place.uncached |= builder->places.all.items[place.parent].uncached;
        KP_PUSH_IN(builder->pool, builder->places.all, place);
    }
    return number;
}

/* Adds the call beneath its function, if that is known. `address` tells it from others on its line.
 */
static uint32_t add_call(struct builder *builder, struct kp_place call, uint64_t address)
{
    call.statement = kp_statement_at(&builder->places.statements, &call.position);
    if (call.position.function) {
        /* One file may have many functions of one name. */
        const struct kp_statement *scope =
            call.module ? NULL : kp_enclosing(call.statement, KP_CONSTRUCT_SCOPE);
        struct kp_place function = call;
        function.kind = KP_PLACE_FUNCTION;
        function.statement = NULL;
        call.parent =
            add_place(builder,
                      kp_mix(kp_mix((uintptr_t)call.position.function,
                                    kp_is_lambda(&call) ? call.position.line : (uintptr_t)scope),
                             (uintptr_t)(call.module ? call.module : call.position.file)),
                      function);
    }
    call.kind = KP_PLACE_CALL;
    return add_place(builder, kp_mix(kp_mix(call.position.line, address), (uintptr_t)call.module),
                     call);
}

static struct kp_place place_in(struct kp_code code, uint32_t parent, struct kp_position position)
{
    const char *uncached = code.framework ? code.framework->uncached : NULL;
    return (struct kp_place){parent,
                             .uncached = uncached && position.function &&
                                         strcmp(position.function, uncached) == 0,
                             .position = position,
                             .owner = code.owner,
                             .standard = code.standard,
                             .in_framework = code.framework};
}

static uint32_t add_python(struct builder *builder, uint32_t raw)
{
    const struct kp_timeline *timeline = builder->stacks->timeline;
    uint32_t unknown[KP_MOST_FRAMES], count = 0;
    for (; raw && !builder->of_python[raw] && count < KP_MOST_FRAMES;
         raw = timeline->frames.items[raw].caller)
        unknown[count++] = raw;
    uint32_t place = builder->of_python[raw];
    while (count--) {
        const struct kp_frame *frame = &timeline->frames.items[unknown[count]];
        const struct kp_position *position =
            frame->position_count ? &timeline->positions.items[frame->first_position] : NULL;
        if (position && position->file) {
            struct kp_place call =
                place_in(kp_python_code(builder->stacks, position->file), place, *position);
            call.offset = frame->address;
            place = add_call(builder, call, frame->address);
        }
        builder->of_python[unknown[count]] = place;
    }
    return place;
}

static uint32_t add_native_frame(struct builder *builder, uint32_t place,
                                 const struct kp_frame *frame)
{
    const struct kp_timeline *timeline = builder->stacks->timeline;
    const char *module = timeline->modules.items[frame->module].path;
    struct kp_code code = kp_module_code(builder->stacks, module);
    for (uint32_t i = KP_MIN(KP_MAX(frame->position_count, 1), KP_MOST_FRAMES); i--;) {
        struct kp_position position = {0};
        if (frame->position_count)
            position = timeline->positions.items[frame->first_position + i];
        struct kp_place call = place_in(code, place, position);
        call.module = module;
        call.in_framework |=
            kp_is_vendors(module) || (position.file && kp_framework_of_source(position.file));
        if (kp_is_plumbing(builder->stacks, &position, builder->kernel) ||
            (position.file && kp_native_source_owner(position.file) != KP_OWNER_USER))
            call.owner = KP_OWNER_SYSTEM;
        place = add_call(builder, call, i ? 0 : frame->address);
    }
    return place;
}

/* The interpreter reaches one native function by several ways, as it warms up. */
static uint32_t add_native(struct builder *builder, uint32_t place, uint32_t raw)
{
    const struct kp_timeline *timeline = builder->stacks->timeline;
    const struct kp_frame *frames[KP_MOST_FRAMES];
    size_t count = 0;
    for (; raw && count < KP_MOST_FRAMES; raw = timeline->frames.items[raw].caller) {
        const struct kp_frame *frame = &timeline->frames.items[raw];
        const char *module = timeline->modules.items[frame->module].path;
        if (place && kp_module_code(builder->stacks, module).interpreter)
            break;
        if (frame->module)
            frames[count++] = frame;
    }
    while (count--)
        place = add_native_frame(builder, place, frames[count]);
    return place;
}

struct kp_places kp_find_places(const struct kp_flow *flow, struct kp_stacks *stacks,
                                struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    struct builder builder = {
        {.leaf_of_spot = KP_NEW(pool, uint32_t, flow->spots.count),
         .statements = kp_sort_statements(stacks->timeline, pool)},
        stacks,
        .of_python = KP_NEW(&scratch, uint32_t, stacks->timeline->frames.count),
        .pool = pool,
    };
    KP_PUSH_IN(pool, builder.places.all, (struct kp_place){.standard = true});
    KP_EACH (beat, flow->beats) {
        const struct kp_spot *spot = &flow->spots.items[beat->spot];
        if (builder.places.leaf_of_spot[beat->spot])
            continue;
        builder.kernel = beat->kernel ? beat->kernel : "";
        uint32_t caller =
            add_native(&builder, add_python(&builder, spot->python_stack), spot->native_stack);
        builder.places.leaf_of_spot[beat->spot] = add_place(
            &builder, spot->function, (struct kp_place){caller, KP_PLACE_LEAF, .standard = true});
    }
    kp_map_deinit(&builder.numbers);
    return builder.places;
}

void kp_find_fork(const struct kp_places *places, uint32_t *one, uint32_t *other)
{
    const struct kp_place *all = places->all.items;
    while (*one != *other && (all[*one].parent != all[*other].parent || !*one || !*other)) {
        bool first = !*other || (*one && all[*one].parent > all[*other].parent);
        uint32_t *deeper = first ? one : other;
        *deeper = all[*deeper].parent;
    }
}
