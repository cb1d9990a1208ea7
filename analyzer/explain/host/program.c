#include "analyzer/explain/host/program.h"

#include "analyzer/explain/host/lines.h"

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

static void add_gap(struct splitter *splitter, const struct kp_charge *charge,
                    struct kp_map *counted)
{
    const struct kp_mixture *mixture = kp_mixture_of(splitter->gaps, charge->after, charge->call);
    struct kp_path_row bounded = {bound_by_calls(splitter, charge->after, charge->call),
                                  .site = splitter->gaps->sites->of_call[charge->call],
                                  .ns = charge->ns};
    if (!mixture) {
        add_row(splitter, bounded);
        return;
    }
    size_t known = counted->count;
    if (kp_map_number(counted, (uintptr_t)mixture) > known)
        splitter->program->samples += mixture->samples;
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
    uint32_t frame = kp_telling_frame(splitter->stacks, row->stack, row->line);
    const struct kp_position *position = &frames[frame].position;
    uint64_t key = kp_mix(kp_mix((uintptr_t)position->function, (uintptr_t)position->file),
                          kp_mix((uint64_t)row->site << 32 | row->holder, row->state));
    uint32_t number = kp_map_number(numbers, kp_mix(key, (uintptr_t)frames[frame].module));
    if (number > splitter->program->functions.count)
        KP_PUSH_IN(
            splitter->pool, splitter->program->functions,
            (struct kp_program_function){frame, row->line, row->site, row->state, row->holder});
    splitter->program->functions.items[number - 1].ns += row->ns;
}

void kp_split_path(struct kp_program *program, const struct kp_ledger *ledger, struct kp_gaps *gaps,
                   struct kp_pool *pool)
{
    *program = (struct kp_program){0};
    struct splitter splitter = {program, gaps, gaps->stacks, .pool = pool};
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
