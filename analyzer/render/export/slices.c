#include "analyzer/render/export/slices.h"

#include "analyzer/explain/graph/critical_path.h"
#include "analyzer/render/export/terms.h"
#include "analyzer/util/text.h"

enum {
    MOST_LANES = 64,
    LARGEST_PID = 1 << 22,
};

enum row_kind {
    STEPS,
    CRITICAL_PATH,
    RANGES,
    CALLS,
    OVERHEADS,
    STREAM
};

struct lane {
    uint32_t track;
    KP_ARRAY(int64_t) open_ends;
};

/* What belongs on one track, given in order of start. */
struct row {
    KP_ARRAY(struct lane) lanes;
};

struct show {
    struct kp_viewer *viewer;
    const struct kp_analysis *analysis;
    const struct kp_timeline *timeline;
    int64_t origin;
    const char **shape_names, **site_labels;
    struct kp_map row_numbers;
    KP_ARRAY(struct row) rows;
    struct kp_pool pool;
};

/* `owner` is a thread's index, or a stream as kp_queue_of gives it. */
static void announce(struct show *show, enum row_kind kind, uint64_t owner, struct row *row)
{
    static const char *const suffixes[] = {
        [RANGES] = " ranges", [CALLS] = "", [OVERHEADS] = " overheads"};
    struct kp_pool *pool = &show->pool;
    const char *name = kind == STEPS ? "steps" : "critical path";
    uint32_t rank = kind;
    if (kind == STREAM) {
        name = kp_format(pool, "GPU %u stream %u", (uint32_t)(owner >> 32), (uint32_t)owner);
        rank = 1U << 30 | (owner >> 32 & 0x3ff) << 20 | (owner & 0xfffff);
    } else if (kind >= RANGES) {
        name = kp_format(pool, "thread %u%s", show->timeline->threads.items[owner], suffixes[kind]);
        rank += 4 * (uint32_t)owner;
    }
    if (row->lanes.count)
        name = kp_format(pool, "%s (%zu)", name, row->lanes.count + 1);
    KP_PUSH(row->lanes, (struct lane){.track = ++show->viewer->last_track});
    show->viewer->add_track(show->viewer, show->viewer->last_track, rank, name);
}

static bool fits(struct lane *lane, const struct kp_slice *slice, bool may_nest)
{
    size_t *depth = &lane->open_ends.count;
    while (*depth && lane->open_ends.items[*depth - 1] <= slice->start)
        --*depth;
    return !*depth || (may_nest && slice->end <= lane->open_ends.items[*depth - 1]);
}

static void place(struct show *show, enum row_kind kind, uint64_t owner, struct kp_slice *slice)
{
    uint32_t number = kp_map_number(&show->row_numbers, kp_mix(kp_mix(0, kind), owner));
    if (number > show->rows.count)
        KP_PUSH(show->rows, (struct row){0});
    struct row *row = &show->rows.items[number - 1];
    /* Viewers take no time before 0, which is where a call from before the trace may be put. */
    slice->start = KP_MAX(slice->start + show->origin, 0);
    slice->end = KP_MAX(slice->end + show->origin, 0);
    size_t at = 0;
    while (at < row->lanes.count && at + 1 < MOST_LANES &&
           !fits(&row->lanes.items[at], slice, kind != STREAM))
        at++;
    if (at == row->lanes.count)
        announce(show, kind, owner, row);
    KP_PUSH(row->lanes.items[at].open_ends, slice->end);
    show->viewer->add_slice(show->viewer, row->lanes.items[at].track, slice);
}

static void add_number(struct kp_slice *slice, const char *key, uint64_t number)
{
    slice->arguments[slice->argument_count++] = (struct kp_argument){key, .number = number};
}

static void add_text(struct kp_slice *slice, const char *key, const char *text)
{
    if (text)
        slice->arguments[slice->argument_count++] = (struct kp_argument){key, .text = text};
}

static void add_triple(struct kp_slice *slice, const char *key, const uint32_t *triple)
{
    if (triple[0])
        slice->arguments[slice->argument_count++] = (struct kp_argument){key, .triple = triple};
}

static void add_line(const struct show *show, struct kp_slice *slice, uint32_t call)
{
    if (call != KP_NONE)
        add_text(slice, "line", show->site_labels[show->analysis->sites.of_call[call]]);
}

static void show_call(struct show *show, uint32_t index)
{
    const struct kp_call *call = &show->timeline->calls.items[index];
    const char *name = kp_call_name(show->timeline, index);
    struct kp_slice slice = {kp_has_prefix(name, "cuda") ? "cuda_runtime" : "cuda_driver", name,
                             call->start, call->end, .arrow = 0};
    if (call->operation != KP_NONE)
        slice.arrow = show->viewer->last_arrow + index + 1;
    add_number(&slice, "correlation", index + 1);
    add_line(show, &slice, index);
    if (call->category == KP_LAUNCH && call->object)
        add_text(&slice, "kernel", show->shape_names[call->object]);
    if (call->bytes)
        add_number(&slice, "bytes", call->bytes);
    add_text(&slice, "role", kp_role_term(show->analysis->roles[index]));
    add_text(&slice, "outcome", call->failed ? "failed" : kp_took_effect(call) ? NULL : "captured");
    place(show, CALLS, call->thread, &slice);
}

static void show_operation(struct show *show, uint32_t index)
{
    static const char *const categories[KP_OPERATION_KINDS] = {
        [KP_OPERATION_KERNEL] = "kernel",
        [KP_OPERATION_COPY] = "gpu_memcpy",
        [KP_OPERATION_MEMSET] = "gpu_memset",
        [KP_OPERATION_GRAPH] = "gpu_graph",
    };
    const struct kp_operation *operation = &show->timeline->operations.items[index];
    struct kp_slice slice = {categories[operation->kind],
                             kp_operation_name(operation, show->shape_names), operation->start,
                             operation->end, .ends_arrow = true};
    if (operation->call != KP_NONE) {
        if (show->timeline->calls.items[operation->call].operation == index)
            slice.arrow = show->viewer->last_arrow + operation->call + 1;
        add_number(&slice, "correlation", operation->call + 1);
    }
    add_line(show, &slice, operation->call);
    add_number(&slice, "device", operation->device);
    add_number(&slice, "stream", operation->queue);
    if (operation->kind == KP_OPERATION_KERNEL) {
        const struct kp_shape *shape = &show->timeline->shapes.items[operation->shape];
        add_triple(&slice, "grid", shape->grid);
        add_triple(&slice, "block", shape->block);
        add_number(&slice, "shared memory", shape->shared_bytes);
        if (shape->registers)
            add_number(&slice, "registers per thread", shape->registers);
    } else if (operation->bytes) {
        add_number(&slice, "bytes", operation->bytes);
    }
    place(show, STREAM, kp_queue_of(operation), &slice);
}

static void show_explanation(struct show *show)
{
    uint64_t number = 0;
    KP_EACH (step, *kp_loop_steps(show->analysis)) {
        struct kp_slice slice = {"step", "step", step->start, step->finish, .arrow = 0};
        add_number(&slice, "number", ++number);
        place(show, STEPS, 0, &slice);
    }
    kp_path_pieces path = kp_lay_out_path(show->analysis, &show->pool);
    KP_EACH (piece, path) {
        struct kp_slice slice = {"critical_path", kp_account_descriptions[piece->account].name,
                                 piece->start, piece->end, .arrow = 0};
        if (piece->call != KP_NONE) {
            add_text(&slice, "call", kp_call_name(show->timeline, piece->call));
            add_line(show, &slice, piece->call);
        } else {
            const struct kp_operation *operation =
                &show->timeline->operations.items[piece->operation];
            add_text(&slice, "operation", kp_operation_name(operation, show->shape_names));
            add_line(show, &slice, operation->call);
        }
        place(show, CRITICAL_PATH, 0, &slice);
    }
}

static void show_spans(struct show *show)
{
    KP_EACH (range, show->timeline->ranges)
        place(show, RANGES, range->thread,
              &(struct kp_slice){"user_annotation", range->name, range->start, range->end,
                                 .arrow = 0});
    KP_EACH (overhead, show->timeline->overheads)
        if (kp_overhead_terms[overhead->kind])
            place(show, OVERHEADS, overhead->thread,
                  &(struct kp_slice){"overhead", kp_overhead_terms[overhead->kind], overhead->start,
                                     overhead->end, .arrow = 0});
}

/* Processes on different hosts, or in different containers, can share an id. */
static void show_identity(struct show *show)
{
    const char *name = show->analysis->brief_command;
    int64_t pid = show->analysis->pid;
    if (pid <= 0 || pid > LARGEST_PID || kp_map_get(&show->viewer->pids, pid))
        pid = LARGEST_PID + 1 + (int64_t)show->viewer->pids.count;
    kp_map_put(&show->viewer->pids, pid, 1);
    show->viewer->add_process(show->viewer, (uint32_t)pid, name ? name : show->timeline->path);
}

void kp_show_process(void *state, const struct kp_analysis *analysis)
{
    struct kp_viewer *viewer = state;
    const struct kp_timeline *timeline = analysis->timeline;
    struct show show = {viewer, analysis, timeline, .origin = kp_clock_origin(timeline)};
    show.shape_names = kp_name_shapes(timeline, &show.pool);
    show.site_labels = KP_NEW(&show.pool, const char *, analysis->sites.all.count);
    for (size_t i = 1; i < analysis->sites.all.count; i++)
        show.site_labels[i] = kp_site_label(&show.pool, &analysis->sites.all.items[i]);

    show_identity(&show);
    show_explanation(&show);
    show_spans(&show);
    for (uint32_t i = 0; i < timeline->calls.count; i++)
        show_call(&show, i);
    for (uint32_t i = 0; i < timeline->operations.count; i++)
        show_operation(&show, i);
    viewer->last_arrow += timeline->calls.count;

    KP_EACH (row, show.rows) {
        KP_EACH (lane, row->lanes)
            free(lane->open_ends.items);
        free(row->lanes.items);
    }
    free(show.rows.items);
    kp_map_deinit(&show.row_numbers);
    kp_pool_deinit(&show.pool);
}
