#include "analyzer/explain/host/stacks.h"

#include "analyzer/util/names.h"
#include "analyzer/util/text.h"

#include <string.h>

void kp_stacks_init(struct kp_stacks *stacks, struct kp_timeline *timeline)
{
    *stacks = (struct kp_stacks){.timeline = timeline};
    kp_ownership_init(&stacks->ownership, timeline);
    KP_PUSH(stacks->frames, (struct kp_stack_frame){0});
}

void kp_stacks_deinit(struct kp_stacks *stacks)
{
    free(stacks->frames.items);
    free(stacks->codes.items);
    free(stacks->short_names.items);
    kp_map_deinit(&stacks->code_numbers);
    kp_map_deinit(&stacks->frame_numbers);
    kp_map_deinit(&stacks->by_raw);
    kp_map_deinit(&stacks->short_name_numbers);
}

static struct kp_code code_of(struct kp_stacks *stacks, const char *path, bool native)
{
    uint32_t number = kp_map_number(&stacks->code_numbers, kp_mix((uintptr_t)path, native));
    if (number > stacks->codes.count) {
        KP_SCRATCH(scratch);
        const struct kp_ownership *ownership = &stacks->ownership;
        struct kp_code code = {
            .owner = native ? kp_module_owner(ownership, path) : kp_python_owner(ownership, path),
            .framework = kp_framework_of(ownership, path),
            .interpreter = native && kp_is_interpreter(path),
        };
        if (code.owner < KP_OWNER_ANONYMOUS)
            code.package =
                kp_intern(stacks->timeline, kp_package_of(ownership, path, native, &scratch));
        code.standard = code.owner < KP_OWNER_ANONYMOUS && kp_is_standard(code.package);
        KP_PUSH(stacks->codes, code);
    }
    return stacks->codes.items[number - 1];
}

struct kp_code kp_python_code(struct kp_stacks *stacks, const char *file)
{
    return code_of(stacks, file, false);
}

struct kp_code kp_module_code(struct kp_stacks *stacks, const char *path)
{
    return code_of(stacks, path, true);
}

const char *kp_function_name(struct kp_stacks *stacks, const char *symbol)
{
    if (!symbol)
        return NULL;
    uint32_t number = kp_map_number(&stacks->short_name_numbers, (uintptr_t)symbol);
    if (number > stacks->short_names.count) {
        KP_SCRATCH(scratch);
        KP_PUSH(stacks->short_names, kp_intern(stacks->timeline, kp_short_name(&scratch, symbol)));
    }
    return stacks->short_names.items[number - 1];
}

static bool is_compiler(struct kp_stacks *stacks, const struct kp_stack_frame *frame)
{
    const struct kp_position *position = &frame->position;
    if (frame->module || !position->file || !position->function)
        return false;
    const struct kp_framework *framework = kp_python_code(stacks, position->file).framework;
    return framework && (kp_contains_any(position->file, framework->compiler) ||
                         kp_contains_any(position->function, framework->compiler));
}

uint32_t kp_extend_stack(struct kp_stacks *stacks, uint32_t caller, struct kp_stack_frame frame)
{
    const struct kp_stack_frame *above = &stacks->frames.items[caller];
    const struct kp_position *position = &frame.position;
    uint64_t key =
        kp_mix(kp_mix((uint64_t)caller << 32 | position->line, (uintptr_t)position->file),
               kp_mix((uintptr_t)position->function, (uintptr_t)frame.module));
    uint32_t number = kp_map_number(&stacks->frame_numbers, key);
    if (number == stacks->frames.count) {
        frame.caller = caller;
        frame.depth = above->depth + 1;
        frame.statement = frame.owner >= KP_OWNER_PACKAGE ? number : above->statement;
        frame.compiling = above->compiling || is_compiler(stacks, &frame);
        KP_PUSH(stacks->frames, frame);
    }
    return number;
}

static struct kp_stack_frame frame_in(struct kp_code code, struct kp_position position,
                                      const char *module)
{
    return (struct kp_stack_frame){position, module, code.package, .owner = code.owner,
                                   .standard = code.standard};
}

static uint32_t add_python(struct kp_stacks *stacks, uint32_t stack, uint32_t raw)
{
    const struct kp_timeline *timeline = stacks->timeline;
    const struct kp_position *positions[KP_MOST_FRAMES];
    size_t count = 0;
    for (int depth = 0; raw && depth < KP_MOST_FRAMES; depth++) {
        const struct kp_frame *frame = &timeline->frames.items[raw];
        if (frame->position_count)
            positions[count++] = &timeline->positions.items[frame->first_position];
        raw = frame->caller;
    }
    while (count--) {
        struct kp_position position = *positions[count];
        struct kp_code code = {KP_OWNER_SYSTEM, .standard = true};
        if (position.file)
            code = kp_python_code(stacks, position.file);
        else if (stacks->ownership.traced && position.function && !kp_is_cut(&position) &&
                 !kp_has_prefix(position.function, "range '")) /* an operator */
            code = (struct kp_code){
                KP_OWNER_SYSTEM,
                .package = kp_intern(stacks->timeline, stacks->ownership.traced->package)};
        if (position.file || position.function)
            stack = kp_extend_stack(stacks, stack, frame_in(code, position, NULL));
    }
    return stack;
}

static uint32_t add_native_frame(struct kp_stacks *stacks, uint32_t stack,
                                 const struct kp_frame *frame)
{
    const struct kp_timeline *timeline = stacks->timeline;
    const char *module = frame->module ? timeline->modules.items[frame->module].path : NULL;
    struct kp_code code = module ? kp_module_code(stacks, module)
                                 : (struct kp_code){KP_OWNER_SYSTEM, .standard = true};
    for (uint32_t i = KP_MIN(frame->position_count, KP_MOST_FRAMES); i--;) {
        struct kp_position position = timeline->positions.items[frame->first_position + i];
        if (!position.function && !position.file)
            continue;
        position.function =
            kp_is_cut(&position) ? position.function : kp_function_name(stacks, position.function);
        struct kp_stack_frame added = frame_in(code, position, module);
        if (position.file && kp_native_source_owner(position.file) != KP_OWNER_USER)
            added.owner = KP_OWNER_SYSTEM;
        if (position.file && kp_framework_of_source(position.file))
            added.package =
                kp_intern(stacks->timeline, kp_framework_of_source(position.file)->package);
        stack = kp_extend_stack(stacks, stack, added);
    }
    /* A run of frames with no names says no more than one. */
    if (module && stacks->frames.items[stack].module != module)
        stack = kp_extend_stack(stacks, stack, frame_in(code, (struct kp_position){0}, module));
    return stack;
}

/* Beneath Python frames, only what the interpreter called: beyond it lies whatever started it. */
static uint32_t add_native(struct kp_stacks *stacks, uint32_t stack, uint32_t raw)
{
    const struct kp_timeline *timeline = stacks->timeline;
    const struct kp_frame *frames[KP_MOST_FRAMES];
    size_t count = 0;
    for (; raw && count < KP_MOST_FRAMES; raw = timeline->frames.items[raw].caller) {
        const struct kp_frame *frame = &timeline->frames.items[raw];
        if (stack &&
            kp_module_code(stacks, timeline->modules.items[frame->module].path).interpreter)
            break;
        frames[count++] = frame;
    }
    while (count-- && stacks->frames.items[stack].depth < 3 * KP_MOST_FRAMES)
        stack = add_native_frame(stacks, stack, frames[count]);
    return stack;
}

uint32_t kp_whole_stack(struct kp_stacks *stacks, struct kp_raw_stacks raw)
{
    uint32_t known = kp_map_get(&stacks->by_raw, kp_raw_key(raw));
    if (known)
        return known - 1;
    struct kp_raw_stacks python = {raw.waiter, raw.python, 0};
    uint32_t stack = kp_map_get(&stacks->by_raw, kp_raw_key(python)) - 1;
    if (stack == KP_NONE) {
        stack = add_python(stacks, add_python(stacks, 0, raw.waiter), raw.python);
        kp_map_put(&stacks->by_raw, kp_raw_key(python), stack + 1);
    }
    stack = add_native(stacks, stack, raw.native);
    kp_map_put(&stacks->by_raw, kp_raw_key(raw), stack + 1);
    return stack;
}

uint32_t kp_common_stack(const struct kp_stacks *stacks, uint32_t one, uint32_t other)
{
    while (one != other)
        if (one > other)
            one = stacks->frames.items[one].caller;
        else
            other = stacks->frames.items[other].caller;
    return one;
}

uint32_t kp_frame_at_site(const struct kp_stacks *stacks, uint32_t stack,
                          const struct kp_site *site)
{
    const struct kp_position *wanted = &site->position;
    for (; stack; stack = stacks->frames.items[stack].caller) {
        const struct kp_stack_frame *frame = &stacks->frames.items[stack];
        if (wanted->file
                ? frame->position.file == wanted->file && frame->position.line == wanted->line
                : frame->module == site->module && (site->module || wanted->function) &&
                      (!wanted->function || frame->position.function == wanted->function))
            break;
    }
    return stack;
}

kp_frame_list kp_frames_beneath(const struct kp_stacks *stacks, uint32_t stack, uint32_t above,
                                struct kp_pool *pool)
{
    const struct kp_stack_frame *frames = stacks->frames.items;
    size_t count = frames[stack].depth - KP_MIN(frames[above].depth, frames[stack].depth);
    kp_frame_list list = {KP_NEW(pool, const struct kp_stack_frame *, count), count, count};
    for (; count--; stack = frames[stack].caller)
        list.items[count] = &frames[stack];
    return list;
}

const char *kp_frame_name(const struct kp_stack_frame *frame)
{
    const char *path = frame->module ? frame->module : frame->position.file;
    return frame->position.function ? frame->position.function : path ? basename(path) : "unknown";
}

static bool is_named(const struct kp_stack_frame *frame)
{
    return frame->position.function && !kp_is_cut(&frame->position);
}

static bool is_opaque(const struct kp_stack_frame *frame)
{
    return frame->module && (frame->standard || kp_is_vendors(frame->module));
}

/* NVIDIA gives the runtime's inner functions hashes for names. */
static bool is_nameless_runtime(const struct kp_stack_frame *frame)
{
    return kp_has_prefix(kp_frame_name(frame), "libcudart_static");
}

uint32_t kp_telling_frame(const struct kp_stacks *stacks, uint32_t stack, uint32_t line)
{
    const struct kp_stack_frame *frames = stacks->frames.items;
    uint32_t telling = 0;
    for (uint32_t at = stack; at > line && (!telling || is_opaque(&frames[at]));
         at = frames[at].caller) {
        telling = is_named(&frames[at]) ? at : telling;
        if (telling && !is_opaque(&frames[at]))
            break;
    }
    while (telling > line && is_nameless_runtime(&frames[telling]))
        telling = frames[telling].caller;
    return telling ? telling : stack;
}
