#include "analyzer/explain/compare/program.h"

#include "analyzer/explain/tree/code.h"
#include "analyzer/explain/tree/labels.h"

#include <math.h>
#include <string.h>

enum {
    QUOTED_LINES = 100 /* the costliest of a run; each takes a reading of its file */
};

/* A side's figure is unknown once what it did not sample is this much of the gap. */
static const double doubtful_share = 0.25;

/* Keys are of text, since each trace interns its own; and of a file's name without its folder,
 * since the two sides are often two checkouts. */
static uint64_t mix(uint64_t key, const char *text)
{
    return kp_mix_text(key, text ? text : "");
}

static uint64_t mix_file(uint64_t key, const char *path)
{
    return mix(key, path ? basename(path) : NULL);
}

/* One that is new has no name yet. */
static struct kp_portion *portion_in(struct kp_side_program *program, kp_portions *list,
                                     uint64_t key, struct kp_pool *pool)
{
    key = kp_mix(key, (uint64_t)((char *)list - (char *)program));
    if (!kp_map_get(&program->numbers, key)) {
        KP_PUSH_IN(pool, *list, (struct kp_portion){0});
        kp_map_put(&program->numbers, key, (uint32_t)list->count);
    }
    return &list->items[kp_map_get(&program->numbers, key) - 1];
}

static struct kp_position keep_position(struct kp_pool *pool, const struct kp_position *position,
                                        uint32_t line)
{
    return (struct kp_position){kp_keep(pool, position->file), kp_keep(pool, position->function),
                                line};
}

static struct kp_portion *line_of(struct kp_side_program *program,
                                  const struct kp_analysis *analysis,
                                  const struct kp_program_function *function, struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    const struct kp_site *site = &analysis->sites.all.items[function->site];
    const char *name = kp_line_label(&scratch, site);
    struct kp_portion *line =
        portion_in(program, &program->lines, mix(mix(0, name), site->position.file), pool);
    if (line->name)
        return line;
    kp_frame_list via =
        kp_frames_beneath(&analysis->stacks, function->frame, function->line, &scratch);
    *line = (struct kp_portion){
        kp_keep(pool, name), keep_position(pool, &site->position, site->position.line),
        .text = program->lines.count <= QUOTED_LINES
                    ? kp_code_at(analysis->timeline, &site->position, pool)
                    : NULL,
        .entry = via.count ? kp_keep(pool, kp_frame_name(via.items[0])) : NULL};
    return line;
}

static void add_function(struct kp_side_program *program, const struct kp_analysis *analysis,
                         const struct kp_program_function *function, double weight,
                         struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    struct kp_portion *line = line_of(program, analysis, function, pool);
    uint32_t index = (uint32_t)(line - program->lines.items);
    double ns = (double)function->ns * weight;
    line->ns += ns;

    const struct kp_stack_frame *frame = &analysis->stacks.frames.items[function->frame];
    bool beneath = function->frame != function->line && function->state != KP_UNSAMPLED;
    uint64_t key = function->state;
    if (beneath)
        key = mix_file(mix_file(mix(key, frame->position.function), frame->position.file),
                       frame->module);
    struct kp_portion *portion = portion_in(program, &program->functions, kp_mix(key, index), pool);
    if (!portion->name)
        *portion = (struct kp_portion){
            function->state == KP_UNSAMPLED
                ? "unsampled"
                : kp_keep(pool, kp_describe_function(&scratch, analysis, function)),
            beneath ? keep_position(pool, &frame->position, 0) : (struct kp_position){0},
            beneath ? kp_keep(pool, frame->package) : NULL,
            function->state,
            index,
            .key = key};
    portion->ns += ns;
}

void kp_add_program(struct kp_side_program *program, const struct kp_analysis *analysis,
                    double weight, struct kp_pool *pool)
{
    const struct kp_program *run = &analysis->explanation.program;
    program->rough =
        run->samples ? run->rough && (program->rough || !program->samples) : program->rough;
    program->samples += run->samples;
    KP_EACH (part, run->parts) {
        uint64_t key = mix(part->state, part->package);
        struct kp_portion *portion = portion_in(program, &program->parts, key, pool);
        if (!portion->name)
            *portion = (struct kp_portion){kp_keep(pool, kp_part_name(part)),
                                           .package = kp_keep(pool, part->package),
                                           .state = part->state, .key = key};
        portion->ns += (double)part->ns * weight;
    }
    KP_EACH (function, run->functions)
        add_function(program, analysis, function, weight, pool);
}

void kp_scale_program(struct kp_side_program *program, double factor)
{
    kp_portions *const lists[] = {&program->parts, &program->lines, &program->functions};
    for (size_t i = 0; i < KP_COUNT(lists); i++)
        KP_EACH (portion, *lists[i]) {
            portion->ns *= factor;
        }
}

/* An edit moves lines, and leaves the older run's file unreadable. So a line is known by each of
 * these in turn; 0 where one does not apply. */
enum likeness {
    SAME_TEXT_AND_PLACE,
    SAME_TEXT,
    SAME_CALL_AND_PLACE,
    SAME_CALL,
    SAME_PLACE,
    LIKENESSES
};

static uint64_t key_of_line(const struct kp_portion *line, enum likeness likeness)
{
    uint64_t scope = mix_file(mix(1, line->position.function), line->position.file);
    switch (likeness) {
    case SAME_TEXT_AND_PLACE:
        return line->text ? mix(line->position.line, line->text) : 0;
    case SAME_TEXT:
        return line->text ? mix(1, line->text) : 0;
    case SAME_CALL_AND_PLACE:
        return line->entry ? mix(mix(scope, line->name), line->entry) : 0;
    case SAME_CALL:
        return line->entry ? mix(scope, line->entry) : 0;
    default:
        return mix(scope, line->name);
    }
}

/* For each of the reference's lines, the subject's, or KP_NONE. */
static uint32_t *pair_lines(const kp_portions *reference, const kp_portions *subject,
                            struct kp_pool *pool)
{
    uint32_t *partners = KP_NEW(pool, uint32_t, reference->count);
    bool *taken = KP_NEW(pool, bool, subject->count);
    memset(partners, 0xff, reference->count * sizeof *partners);
    for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++) {
        KP_SCRATCH_MAP(free_lines);
        for (size_t i = subject->count; i--;)
            if (!taken[i] && key_of_line(&subject->items[i], likeness))
                kp_map_put(&free_lines, key_of_line(&subject->items[i], likeness), (uint32_t)i + 1);
        for (size_t i = 0; i < reference->count; i++) {
            const struct kp_portion *line = &reference->items[i];
            uint32_t other = kp_map_get(&free_lines, key_of_line(line, likeness)) - 1;
            if (partners[i] != KP_NONE || other == KP_NONE || taken[other])
                continue;
            if (likeness <= SAME_TEXT || !line->text || !subject->items[other].text) {
                partners[i] = other;
                taken[other] = true;
            }
        }
    }
    return partners;
}

/* The subject's must come last. */
static void add_to_gap(kp_portion_gaps *gaps, struct kp_map *numbers, uint64_t key,
                       const struct kp_portion *portion, int side, struct kp_pool *pool)
{
    if (!kp_map_get(numbers, key))
        kp_map_put(numbers, key, (uint32_t)gaps->count + 1);
    struct kp_portion_gap *gap = KP_AT_IN(pool, *gaps, kp_map_get(numbers, key) - 1);
    gap->portion = portion;
    gap->ns[side] += portion->ns;
}

static double size_of(const struct kp_portion_gap *gap)
{
    return isnan(kp_gap_of(gap)) ? fmax(gap->ns[0], gap->ns[1]) : fabs(kp_gap_of(gap));
}

static int by_gap(const void *left, const void *right)
{
    return KP_ORDER(size_of(right), size_of(left));
}

static void settle(kp_portion_gaps *gaps)
{
    double unsampled[2] = {0};
    KP_EACH (gap, *gaps)
        if (gap->portion->state == KP_UNSAMPLED)
            memcpy(unsampled, gap->ns, sizeof unsampled);
    KP_EACH (gap, *gaps) {
        double size = fabs(kp_gap_of(gap));
        /* Only more time on the smaller side could close the gap. */
        int smaller = gap->ns[1] < gap->ns[0];
        if (gap->portion->state != KP_UNSAMPLED && !gap->ns[smaller] &&
            unsampled[smaller] > doubtful_share * size)
            gap->ns[smaller] = NAN;
    }
    KP_SORT(*gaps, by_gap);
}

struct kp_program_gap kp_subtract_programs(const struct kp_side_program *reference,
                                           const struct kp_side_program *subject,
                                           struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(parts);
    KP_SCRATCH_MAP(lines);
    KP_SCRATCH_MAP(functions);
    struct kp_program_gap result = {0};
    const uint32_t *partners = pair_lines(&reference->lines, &subject->lines, &scratch);
    for (int side = 0; side < 2; side++) {
        const struct kp_side_program *program = side ? subject : reference;
        KP_EACH (part, program->parts)
            add_to_gap(&result.parts, &parts, part->key, part, side, pool);
        uint64_t *keys = KP_NEW(&scratch, uint64_t, program->lines.count);
        for (size_t i = 0; i < program->lines.count; i++) {
            keys[i] = side ? i : partners[i] != KP_NONE ? partners[i] : subject->lines.count + i;
            add_to_gap(&result.lines, &lines, keys[i], &program->lines.items[i], side, pool);
        }
        KP_EACH (function, program->functions) {
            uint64_t key = keys[function->line];
            add_to_gap(&KP_AT_IN(pool, result.lines, kp_map_get(&lines, key) - 1)->functions,
                       &functions, kp_mix(key, function->key), function, side, pool);
        }
    }
    settle(&result.parts);
    KP_EACH (line, result.lines)
        settle(&line->functions);
    KP_SORT(result.lines, by_gap);
    return result;
}
