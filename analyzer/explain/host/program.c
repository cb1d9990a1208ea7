#include "analyzer/explain/host/program.h"

#include "analyzer/explain/host/lines.h"
#include "analyzer/explain/host/neighbours.h"

enum {
    /* With so many, a share is within ten points in 19 runs of 20. */
    ENOUGH_SAMPLES = 100,
    MOST_WHOLE_ROWS = 500, /* past this, a listed frame holds one part in so many at least */
};

struct splitter {
    struct kp_program *program;
    struct kp_gaps *gaps;
    struct kp_stacks *stacks;
    struct kp_map numbers;
    struct kp_neighbours neighbours;
    struct kp_pool *pool;
};

static void add_row(struct splitter *splitter, struct kp_path_row row)
{
    uint64_t key = kp_mix(
        kp_mix((uint64_t)row.stack << 32 | row.site, (uintptr_t)row.name + (uintptr_t)row.package),
        (uint64_t)row.holder << 32 | row.account << 8 | row.state);
    uint32_t number = kp_map_number(&splitter->numbers, key);
    if (number <= splitter->program->rows.count) {
        splitter->program->rows.items[number - 1].ns += row.ns;
        return;
    }
    row.line =
        kp_frame_at_site(splitter->stacks, row.stack, &splitter->gaps->sites->all.items[row.site]);
    KP_PUSH_IN(splitter->pool, splitter->program->rows, row);
}

static uint32_t stack_of_call(struct splitter *splitter, uint32_t call)
{
    return kp_whole_stack(splitter->stacks, kp_raw_stacks_of(splitter->stacks->timeline,
                                                             splitter->gaps->sites, call));
}

/* With no samples, a gap goes to the line that follows it, and beneath that line as far as the
 * stacks on either side agree. Between two calls that are alike, a loop may have come round. */
static uint32_t bound_by_calls(struct splitter *splitter, uint32_t after, uint32_t call)
{
    struct kp_stacks *stacks = splitter->stacks;
    const struct kp_sites *sites = splitter->gaps->sites;
    const struct kp_call *calls = stacks->timeline->calls.items;
    uint32_t stack = stack_of_call(splitter, call);
    uint32_t line = kp_frame_at_site(stacks, stack, &sites->all.items[sites->of_call[call]]);
    if (after == KP_NONE || kp_stack_key(&calls[after]) == kp_stack_key(&calls[call]))
        return line;
    return KP_MAX(kp_common_stack(stacks, stack_of_call(splitter, after), stack), line);
}

static struct kp_mixture samples_for(struct splitter *splitter, const struct kp_charge *charge,
                                     struct kp_map *counted, struct kp_pool *pool)
{
    const struct kp_mixture *own = kp_mixture_of(splitter->gaps, charge->after, charge->call);
    size_t known = counted->count;
    if (own && kp_map_number(counted, (uintptr_t)own) > known)
        splitter->program->samples += own->samples;
    if (own || charge->after == KP_NONE)
        return own ? *own : (struct kp_mixture){0};
    const struct kp_timeline *timeline = splitter->stacks->timeline;
    const struct kp_sites *sites = splitter->gaps->sites;
    return kp_borrow_samples(
        &splitter->neighbours, kp_raw_stacks_of(timeline, sites, charge->after),
        kp_raw_stacks_of(timeline, sites, charge->call),
        timeline->calls.items[charge->call].start - timeline->calls.items[charge->after].end, pool);
}

/* Samples are of the whole gap, but only what follows the device's finish is charged. Of the sleep,
 * that is the time it takes to wake. */
static struct kp_mixture after_sleep(struct kp_mixture whole, double slept, struct kp_pool *pool)
{
    struct kp_mixture rest = {0};
    double blocked = kp_share_in_state(&whole, KP_BLOCKED), awake = 0;
    KP_EACH (activity, whole.activities)
        if (activity->state != KP_BLOCKED && activity->position > slept)
            awake += KP_PUSH_IN(pool, rest.activities, *activity)->share;
    double waking = blocked > 0 ? KP_MAX(1 - slept - awake, 0) : 0;
    KP_EACH (activity, whole.activities)
        if (activity->state == KP_BLOCKED && waking > 0)
            KP_PUSH_IN(pool, rest.activities, *activity)->share *= waking / blocked;
    KP_EACH (activity, rest.activities)
        activity->share /= awake + waking;
    return rest;
}

static void add_gap(struct splitter *splitter, const struct kp_charge *charge,
                    struct kp_map *counted)
{
    KP_SCRATCH(scratch);
    struct kp_mixture samples = samples_for(splitter, charge, counted, &scratch);
    if (charge->slept > 0)
        samples = after_sleep(samples, charge->slept, &scratch);
    const struct kp_mixture *mixture = &samples;
    struct kp_path_row bounded = {bound_by_calls(splitter, charge->after, charge->call),
                                  .site = splitter->gaps->sites->of_call[charge->call],
                                  .ns = charge->ns};
    if (!mixture->activities.count) {
        add_row(splitter, bounded);
        return;
    }
    double reached = 0;
    int64_t given = 0;
    KP_EACH (activity, mixture->activities) {
        reached += activity->share;
        bool last = activity == &mixture->activities.items[mixture->activities.count - 1];
        int64_t until =
            last ? charge->ns : KP_MIN((int64_t)(reached * (double)charge->ns), charge->ns);
        struct kp_path_row row = activity->stack
                                     ? (struct kp_path_row){activity->stack, .site = activity->site}
                                     : bounded;
        row.state = activity->state;
        row.package = activity->package;
        row.holder = activity->state == KP_GIL ? activity->blame.site : 0;
        row.ns = until - given;
        add_row(splitter, row);
        given = until;
    }
}

/* What an account gave up to `probe`, its rows give up in proportion. */
static void settle_rows(struct kp_program *program, const struct kp_ledger *ledger)
{
    int64_t total[KP_ACCOUNT_COUNT] = {0}, seen[KP_ACCOUNT_COUNT] = {0},
            given[KP_ACCOUNT_COUNT] = {0};
    KP_EACH (row, program->rows)
        total[row->account] += row->ns;
    size_t kept = 0;
    KP_EACH (row, program->rows) {
        enum kp_account account = row->account;
        seen[account] += row->ns;
        int64_t until =
            (int64_t)((__int128)seen[account] * ledger->ns[account] / KP_MAX(total[account], 1));
        row->ns = until - given[account];
        given[account] = until;
        if (row->ns)
            program->rows.items[kept++] = *row;
    }
    program->rows.count = kept;
}

#define LARGEST_FIRST(name, type)                                                           \
    static int name(const void *left, const void *right)                                    \
    {                                                                                       \
        return KP_ORDER(((const struct type *)right)->ns, ((const struct type *)left)->ns); \
    }
LARGEST_FIRST(compare_rows, kp_path_row)
LARGEST_FIRST(compare_parts, kp_program_part)
LARGEST_FIRST(compare_functions, kp_program_function)

static void add_to_part(struct splitter *splitter, const struct kp_path_row *row,
                        struct kp_map *numbers)
{
    struct kp_program_part part = {row->state, row->package};
    uint32_t number = kp_map_number(numbers, kp_mix((uintptr_t)part.package, part.state));
    if (number > splitter->program->parts.count)
        KP_PUSH_IN(splitter->pool, splitter->program->parts, part);
    splitter->program->parts.items[number - 1].ns += row->ns;
}

static void add_to_function(struct splitter *splitter, const struct kp_path_row *row,
                            struct kp_map *numbers)
{
    const struct kp_stack_frame *frames = splitter->stacks->frames.items;
    /* A wait for the GIL is told by who holds it, wherever beneath the line it falls. */
    uint32_t frame = row->holder && row->line
                         ? row->line
                         : kp_telling_frame(splitter->stacks, row->stack, row->line);
    const struct kp_position *position = &frames[frame].position;
    const char *file =
        frames[frame].owner == KP_OWNER_GENERATED ? frames[frame].package : position->file;
    uint64_t key = kp_mix(kp_mix((uintptr_t)position->function, (uintptr_t)file),
                          kp_mix((uint64_t)row->site << 32 | row->holder, row->state));
    uint32_t number = kp_map_number(numbers, kp_mix(key, (uintptr_t)frames[frame].module));
    if (number > splitter->program->functions.count)
        KP_PUSH_IN(
            splitter->pool, splitter->program->functions,
            (struct kp_program_function){frame, row->line, row->site, row->state, row->holder});
    splitter->program->functions.items[number - 1].ns += row->ns;
}

static uint64_t name_key(const struct kp_stacks *stacks, const struct kp_program_function *function)
{
    const struct kp_stack_frame *frame = &stacks->frames.items[function->frame];
    return kp_mix(kp_mix((uintptr_t)frame->position.function, (uintptr_t)frame->package),
                  (uint64_t)function->site << 32 | function->state);
}

static void find_namesakes(struct kp_program *program, const struct kp_stacks *stacks)
{
    KP_SCRATCH_MAP(counts);
    KP_EACH (function, program->functions) {
        uint64_t key = name_key(stacks, function);
        kp_map_put(&counts, key, kp_map_get(&counts, key) + 1);
    }
    KP_EACH (function, program->functions)
        function->has_namesake = stacks->frames.items[function->frame].position.function &&
                                 kp_map_get(&counts, name_key(stacks, function)) > 1;
}

void kp_split_path(struct kp_program *program, const struct kp_ledger *ledger, struct kp_gaps *gaps,
                   struct kp_pool *pool)
{
    *program = (struct kp_program){0};
    struct splitter splitter = {program, gaps, gaps->stacks, .neighbours = {gaps}, .pool = pool};
    KP_SCRATCH_MAP(counted);
    KP_EACH (charge, ledger->charges)
        if (charge->account == KP_ACCOUNT_PROGRAM)
            add_gap(&splitter, charge, &counted);
        else
            add_row(&splitter, (struct kp_path_row){stack_of_call(&splitter, charge->call),
                                                    .site = gaps->sites->of_call[charge->call],
                                                    .account = charge->account,
                                                    .name = charge->name, .ns = charge->ns});
    kp_map_deinit(&splitter.numbers);
    kp_neighbours_deinit(&splitter.neighbours);
    program->rough = program->samples && program->samples < ENOUGH_SAMPLES;
    settle_rows(program, ledger);
    KP_SORT(program->rows, compare_rows);

    KP_SCRATCH_MAP(parts);
    KP_SCRATCH_MAP(functions);
    KP_EACH (row, program->rows)
        if (row->account == KP_ACCOUNT_PROGRAM) {
            add_to_part(&splitter, row, &parts);
            add_to_function(&splitter, row, &functions);
        }
    find_namesakes(program, gaps->stacks);
    KP_SORT(program->parts, compare_parts);
    KP_SORT(program->functions, compare_functions);
}

kp_path_rows kp_list_program(const struct kp_program *program, const struct kp_stacks *stacks,
                             struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(numbers);
    const struct kp_stack_frame *frames = stacks->frames.items;
    int64_t *beneath = KP_NEW(&scratch, int64_t, stacks->frames.count);
    size_t count = 0;
    KP_EACH (row, program->rows)
        if (row->account == KP_ACCOUNT_PROGRAM)
            beneath[row->stack] += row->ns, count++;
    for (size_t frame = stacks->frames.count; --frame;)
        beneath[frames[frame].caller] += beneath[frame];
    int64_t least = count > MOST_WHOLE_ROWS ? beneath[0] / MOST_WHOLE_ROWS : 0;

    kp_path_rows rows = {0};
    KP_EACH (row, program->rows) {
        if (row->account != KP_ACCOUNT_PROGRAM)
            continue;
        uint32_t stack = row->stack;
        while (beneath[stack] < least && frames[stack].caller > row->line)
            stack = frames[stack].caller;
        uint64_t key =
            kp_mix((uint64_t)stack << 32 | row->site, (uint64_t)row->holder << 8 | row->state);
        uint32_t number = kp_map_number(&numbers, key);
        if (number > rows.count)
            KP_PUSH_IN(pool, rows, *row)->stack = stack;
        else
            rows.items[number - 1].ns += row->ns;
    }
    KP_SORT(rows, compare_rows);
    return rows;
}

const char *kp_part_name(const struct kp_program_part *part)
{
    static const char *const names[KP_STATE_COUNT] = {[KP_UNSAMPLED] = "unsampled",
                                                      [KP_RUNNING] = "your code",
                                                      [KP_BLOCKED] = "blocked",
                                                      [KP_GIL] = "the GIL",
                                                      [KP_GC] = "garbage collection"};
    return part->package ? part->package : names[part->state];
}
