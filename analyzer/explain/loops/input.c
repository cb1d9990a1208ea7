#include "analyzer/explain/loops/input.h"

#include "analyzer/util/text.h"

enum {
    FEWEST_WAITS = 3 /* samples */
};

/* The functions of Python's own library in which a thread waits for work. Others wait for work that
 * it has handed out. */
static const struct {
    const char *file, *function;
    enum kp_input input;
} waits[] = {
    {"/queue.py", "get", KP_QUEUED_INPUT},
    {"/concurrent/futures/thread.py", "_worker", KP_QUEUED_INPUT},
    {"/socket.py", "accept", KP_OUTSIDE_INPUT},
    {"/socket.py", "readinto", KP_OUTSIDE_INPUT},
    {"/ssl.py", "read", KP_OUTSIDE_INPUT},
    {"/selectors.py", "select", KP_OUTSIDE_INPUT},
};

static const struct kp_stack_frame *frame_at(const struct kp_stacks *stacks, uint32_t frame)
{
    return &stacks->frames.items[frame];
}

static bool is_in(const struct kp_stack_frame *frame, const char *file, const char *function)
{
    return frame->standard && frame->position.file && frame->position.function &&
           kp_has_suffix(frame->position.file, file) &&
           (!function || strcmp(frame->position.function, function) == 0);
}

static bool loads_data(const struct kp_stack_frame *frame)
{
    const char *function = frame->position.function;
    return kp_known_code_in(frame->position.file) ||
           (function && !frame->module &&
            (strcasestr(function, "loader") || strcasestr(function, "prefetch")));
}

/* A parent that reads from its child processes waits for its own workers. */
static bool waits_for_own_work(struct kp_stacks *stacks, uint32_t stack)
{
    uint32_t statement = frame_at(stacks, stack)->statement;
    bool reads_process = false, is_child = false;
    for (uint32_t at = stack; at; at = frame_at(stacks, at)->caller) {
        const struct kp_stack_frame *frame = frame_at(stacks, at);
        if (loads_data(frame) ||
            (at > statement && !frame->standard && frame->owner < KP_OWNER_PACKAGE &&
             (!frame->module || kp_is_vendors(frame->module) ||
              kp_module_code(stacks, frame->module).framework)))
            return true;
        reads_process |= is_in(frame, "/multiprocessing/connection.py", NULL) ||
                         is_in(frame, "/subprocess.py", NULL);
        is_child |= is_in(frame, "/multiprocessing/process.py", "_bootstrap");
    }
    return reads_process && !is_child;
}

static enum kp_input input_of(struct kp_stacks *stacks, const struct kp_sample *sample)
{
    uint32_t stack = kp_whole_stack(
        stacks, (struct kp_raw_stacks){.python = sample->python_stack, sample->native_stack});
    if (sample->awaited == KP_AWAITS_TIME || sample->awaited == KP_AWAITS_OTHER ||
        waits_for_own_work(stacks, stack))
        return KP_NO_INPUT;
    /* A library's own thread, such as one that reads from a compiler that it has started. */
    if (!sample->python_stack && !frame_at(stacks, stack)->statement &&
        kp_property(stacks->timeline, "python"))
        return KP_NO_INPUT;
    if (sample->awaited == KP_AWAITS_INPUT)
        return KP_OUTSIDE_INPUT;
    if (!sample->python_stack)
        return sample->awaited == KP_AWAITS_LOCK && stack &&
                       !kp_property(stacks->timeline, "python")
                   ? KP_QUEUED_INPUT
                   : KP_NO_INPUT;
    uint32_t statement = frame_at(stacks, stack)->statement;
    for (uint32_t at = stack; at > statement; at = frame_at(stacks, at)->caller)
        for (size_t i = 0; i < KP_COUNT(waits); i++)
            if (is_in(frame_at(stacks, at), waits[i].file, waits[i].function))
                return waits[i].input;
    return KP_NO_INPUT;
}

struct kp_inputs kp_find_inputs(struct kp_stacks *stacks, struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(known);
    const struct kp_timeline *timeline = stacks->timeline;
    struct kp_inputs inputs = {KP_NEW(pool, uint8_t, timeline->samples.count),
                               KP_NEW(pool, bool, timeline->threads.count + 1)};
    size_t *counts = KP_NEW(&scratch, size_t, timeline->threads.count);
    const bool *own = kp_find_own_samples(timeline, &scratch);
    for (size_t i = 0; i < timeline->samples.count; i++) {
        const struct kp_sample *sample = &timeline->samples.items[i];
        if (sample->state != KP_THREAD_BLOCKED || own[i])
            continue;
        uint64_t key =
            kp_mix((uint64_t)sample->python_stack << 32 | sample->native_stack, sample->awaited);
        if (!kp_map_get(&known, key))
            kp_map_put(&known, key, input_of(stacks, sample) + 1);
        inputs.of_sample[i] = (uint8_t)(kp_map_get(&known, key) - 1);
        counts[sample->thread] += inputs.of_sample[i] != KP_NO_INPUT;
        inputs.serving[sample->thread] = counts[sample->thread] >= FEWEST_WAITS;
    }
    return inputs;
}
