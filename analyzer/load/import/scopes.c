#include "analyzer/load/import/builder.h"

#include "analyzer/util/files.h"
#include "analyzer/util/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    SCOPES_IN_MEMORY = 1 << 16,
    SAMPLES = 1 << 14, /* over all threads; each keeps the scopes around it in memory */
    SHORTEST_SAMPLE_NS = 1000,
};

void kp_scopes_deinit(struct kp_scopes *scopes)
{
    if (scopes->older)
        fclose(scopes->older);
    free(scopes->recent.items);
    free(scopes->labels.items);
    kp_map_deinit(&scopes->label_numbers);
    kp_map_deinit(&scopes->position_numbers);
    kp_map_deinit(&scopes->frame_numbers);
}

static uint32_t number_position(struct kp_builder *builder, struct kp_position position)
{
    uint64_t key =
        kp_mix(kp_mix((uintptr_t)position.file, position.line), (uintptr_t)position.function);
    uint32_t number = kp_map_number(&builder->scopes.position_numbers, key);
    if (number > builder->timeline->positions.count)
        KP_PUSH(builder->timeline->positions, position);
    return number - 1;
}

static uint32_t number_frame(struct kp_builder *builder, uint32_t caller, enum kp_language language,
                             uint32_t module, uint32_t position)
{
    uint64_t key = kp_mix(kp_mix(module, caller), position);
    uint32_t number = kp_map_number(&builder->scopes.frame_numbers, key);
    if (number == builder->timeline->frames.count)
        KP_PUSH(builder->timeline->frames,
                (struct kp_frame){caller, module, 0, position, 1, language});
    return number;
}

uint32_t kp_import_frame(struct kp_builder *builder, uint32_t caller, enum kp_language language,
                         uint32_t module, struct kp_position position)
{
    return number_frame(builder, caller, language, module, number_position(builder, position));
}

/* Cuts up "file(line): function". Without that form, the position has no file. */
static struct kp_position parse_position(struct kp_timeline *timeline, char *text)
{
    char *close = strstr(text, "): "), *open = close ? memrchr(text, '(', close - text) : NULL;
    if (!open)
        return (struct kp_position){0};
    *open = 0;
    return (struct kp_position){kp_intern(timeline, text), kp_intern(timeline, close + 3),
                                (uint32_t)strtoul(open + 1, NULL, 10)};
}

void kp_refuse_depth(struct kp_builder *builder)
{
    kp_refuse(builder, "a stack is deeper than the limit of 4,096 frames");
}

static uint32_t parse_stack(struct kp_builder *builder, char *text)
{
    uint32_t frame = 0, depth = 0;
    for (char *end = text + strlen(text); end > text;) {
        char *separator = memrchr(text, ';', end - text);
        *end = 0;
        end = separator ? separator : text;
        struct kp_position position =
            parse_position(builder->timeline, separator ? separator + 1 : text);
        if (position.file && ++depth > KP_DEEPEST_STACK) {
            kp_refuse_depth(builder);
            break;
        }
        frame = position.file ? kp_import_frame(builder, frame, KP_LANGUAGE_PYTHON, 0, position)
                              : frame;
    }
    return frame;
}

/* "batch 17" and "batch 18" are one place in the program. */
static const char *without_numbers(char *text)
{
    char *out = text;
    for (const char *at = text; *at; at++)
        if (!isdigit((unsigned char)*at))
            *out++ = *at;
        else if (!isdigit((unsigned char)at[1]))
            *out++ = 'N';
    *out = 0;
    return text;
}

static uint32_t parse_label(struct kp_builder *builder, enum kp_scope_kind kind, const char *name)
{
    KP_SCRATCH(scratch);
    char *text = kp_format(&scratch, "%s", name);
    if (kind == KP_SCOPE_STACK)
        return parse_stack(builder, text);
    if (kind == KP_SCOPE_FUNCTION)
        return number_position(builder, parse_position(builder->timeline, text));
    if (kind == KP_SCOPE_RANGE)
        name = kp_format(&scratch, "range '%s'", without_numbers(text));
    return number_position(builder,
                           (struct kp_position){.function = kp_intern(builder->timeline, name)});
}

static void spill(struct kp_builder *builder)
{
    struct kp_scopes *scopes = &builder->scopes;
    if (!scopes->older) {
        KP_SCRATCH(scratch);
        char *path = kp_format(&scratch, "%s/kprobe-XXXXXX", kp_temporary_directory());
        int descriptor = mkostemp(path, O_CLOEXEC);
        if (descriptor >= 0) {
            unlink(path);
            scopes->older = kp_checked(fdopen(descriptor, "w+"));
        }
    }
    if (!scopes->older ||
        fwrite(scopes->recent.items, sizeof(struct kp_scope), scopes->recent.count,
               scopes->older) != scopes->recent.count ||
        fflush(scopes->older) != 0)
        kp_refuse(builder, "cannot write a temporary file in %s: %s; set TMPDIR",
                  kp_temporary_directory(), strerror(errno));
    scopes->recent.count = 0;
}

void kp_add_scope(struct kp_builder *builder, enum kp_scope_kind kind, const char *name,
                  const struct kp_occasion *occasion)
{
    struct kp_scopes *scopes = &builder->scopes;
    uint32_t number = kp_map_number(&scopes->label_numbers, kp_mix_text(kp_mix(0, kind), name));
    if (number > scopes->labels.count)
        KP_PUSH(scopes->labels, (struct kp_scope_label){kind, parse_label(builder, kind, name)});
    KP_PUSH(scopes->recent,
            (struct kp_scope){occasion->start, occasion->end, occasion->thread, number - 1});
    if (scopes->recent.count == SCOPES_IN_MEMORY)
        spill(builder);
}

/* A call or a sample, or a scope with the order of its arrival. All sort by thread and then by
 * start. */
struct entry {
    int64_t start, end;
    uint32_t thread, label, index;
};

typedef KP_ARRAY(struct entry) entries;

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->thread != b->thread ? KP_ORDER(a->thread, b->thread)
           : a->start != b->start ? KP_ORDER(a->start, b->start)
           : a->end != b->end     ? KP_ORDER(b->end, a->end)
                                  : KP_ORDER(a->index, b->index);
}

static bool comes_before(const struct entry *call, uint32_t thread, int64_t time)
{
    return call->thread != thread ? call->thread < thread : call->start < time;
}

static void keep_those_with_calls(const struct kp_scopes *scopes, const entries *calls,
                                  entries *kept)
{
    KP_EACH (scope, scopes->recent) {
        size_t low = 0, high = calls->count;
        while (low < high) {
            size_t middle = low + (high - low) / 2;
            if (comes_before(&calls->items[middle], scope->thread, scope->start))
                low = middle + 1;
            else
                high = middle;
        }
        struct entry entry = {scope->start, scope->end, scope->thread, scope->label,
                              (uint32_t)kept->count};
        if (low < calls->count && comes_before(&calls->items[low], scope->thread, scope->end))
            KP_PUSH(*kept, entry);
    }
}

static entries find_scopes_with_calls(struct kp_builder *builder, const entries *calls)
{
    struct kp_scopes *scopes = &builder->scopes;
    entries kept = {0};
    if (scopes->older) {
        spill(builder);
        rewind(scopes->older);
        while ((scopes->recent.count = fread(scopes->recent.items, sizeof(struct kp_scope),
                                             SCOPES_IN_MEMORY, scopes->older)))
            keep_those_with_calls(scopes, calls, &kept);
        if (ferror(scopes->older))
            kp_refuse(builder, "cannot read a temporary file back: %s", strerror(errno));
    }
    keep_those_with_calls(scopes, calls, &kept);
    KP_SORT(kept, compare_entries);
    return kept;
}

/* What a scope and those around it say of the calls inside. */
struct context {
    int64_t end;
    uint32_t thread, frame;
    uint32_t activity; /* the position of an operator or range, plus one */
    enum {
        IN_RANGE,
        IN_OPERATOR,
        IN_ATEN_OPERATOR
    } rank;
};

/* The outermost aten operator is the one that the program called; those inside implement it. */
static struct context enter(struct kp_builder *builder, struct context context,
                            const struct entry *scope)
{
    const struct kp_scope_label *label = &builder->scopes.labels.items[scope->label];
    context.end = scope->end;
    context.thread = scope->thread;
    if (label->kind == KP_SCOPE_STACK) {
        context.frame = label->target ? label->target : context.frame;
    } else if (label->kind == KP_SCOPE_FUNCTION) {
        context.frame = number_frame(builder, context.frame, KP_LANGUAGE_PYTHON, 0, label->target);
    } else if (context.rank == IN_RANGE ||
               (context.rank == IN_OPERATOR && label->kind == KP_SCOPE_OPERATOR)) {
        const char *name = builder->timeline->positions.items[label->target].function;
        context.activity = label->target + 1;
        context.rank = label->kind == KP_SCOPE_RANGE   ? IN_RANGE
                       : kp_has_prefix(name, "aten::") ? IN_ATEN_OPERATOR
                                                       : IN_OPERATOR;
    }
    return context;
}

static size_t leave_ended(const struct context *open, size_t depth, const struct entry *entry)
{
    while (depth && (open[depth].thread != entry->thread || open[depth].end <= entry->start))
        depth--;
    return depth;
}

static void sweep(struct kp_builder *builder, const entries *calls, const entries *scopes)
{
    KP_SCRATCH(scratch);
    struct context *open = KP_NEW(&scratch, struct context, KP_DEEPEST_STACK + 1);
    size_t depth = 0, next = 0;
    KP_EACH (call, *calls) {
        for (; next < scopes->count &&
               !comes_before(call, scopes->items[next].thread, scopes->items[next].start);
             next++) {
            depth = leave_ended(open, depth, &scopes->items[next]);
            if (depth == KP_DEEPEST_STACK) {
                kp_refuse_depth(builder);
                return;
            }
            open[depth + 1] = enter(builder, open[depth], &scopes->items[next]);
            depth++;
        }
        depth = leave_ended(open, depth, call);
        const struct context *context = &open[depth];
        struct kp_timeline *timeline = builder->timeline;
        uint32_t *stack =
            call->index < timeline->calls.count
                ? &timeline->calls.items[call->index].python_stack
                : &timeline->samples.items[call->index - timeline->calls.count].python_stack;
        *stack = *stack ? *stack : context->frame;
        if (context->activity && (context->rank != IN_RANGE || !*stack))
            *stack = number_frame(builder, *stack, KP_LANGUAGE_PYTHON, 0, context->activity - 1);
    }
}

/* Scopes tell where a thread was at any time, though not whether it ran. Looking at them at random
 * times lets the explanation treat them as it treats the recorder's samples. */
static void add_samples(struct kp_builder *builder, entries *calls)
{
    struct kp_timeline *timeline = builder->timeline;
    if (!timeline->calls.count)
        return;
    int64_t first = timeline->calls.items[0].start,
            last = timeline->calls.items[timeline->calls.count - 1].start;
    int64_t each = KP_MAX(SAMPLES / (int64_t)timeline->threads.count, 1);
    int64_t period = KP_MAX((last - first) / each, SHORTEST_SAMPLE_NS);
    for (uint32_t thread = 0; thread < timeline->threads.count; thread++)
        for (int64_t i = 0; i < (last - first) / period; i++) {
            int64_t time =
                first + i * period + (int64_t)(kp_mix(0, (uint64_t)i) % (uint64_t)period);
            KP_PUSH(*calls, (struct entry){.start = time + builder->origin,
                                           .thread = timeline->threads.items[thread],
                                           .index = (uint32_t)calls->count});
            KP_PUSH(timeline->samples,
                    (struct kp_sample){time, period, thread, .state = KP_THREAD_RUNNING});
        }
}

void kp_assign_stacks(struct kp_builder *builder)
{
    struct kp_timeline *timeline = builder->timeline;
    if (!builder->scopes.labels.count)
        return;
    entries calls = {0};
    for (uint32_t i = 0; i < timeline->calls.count; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        KP_PUSH(calls, (struct entry){.start = call->start + builder->origin,
                                      .thread = timeline->threads.items[call->thread],
                                      .index = i});
    }
    add_samples(builder, &calls);
    KP_SORT(calls, compare_entries);
    entries scopes = find_scopes_with_calls(builder, &calls);
    sweep(builder, &calls, &scopes);
    timeline->samples_taken = timeline->samples.count;
    free(scopes.items);
    free(calls.items);
}
