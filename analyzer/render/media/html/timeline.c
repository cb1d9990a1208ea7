/* One typical step, as blocks in lanes. Where it has too many, short neighbours become one block.
 */
#include "analyzer/explain/graph/critical_path.h"
#include "analyzer/explain/host/scalars.h"
#include "analyzer/render/export/terms.h"
#include "analyzer/render/media/html/charts.h"
#include "analyzer/render/media/html/markup.h"
#include "analyzer/render/results/process_sheets.h"
#include "analyzer/util/text.h"

#include <string.h>

enum {
    NO_ACCOUNT = KP_ACCOUNT_COUNT,
    MOST_BLOCKS = 6000,
    MOST_LANES = 12, /* of each kind; the last one takes all the others */
    LONGEST_LABEL = 160,
    LABEL_BYTES = 40000 /* before escaping, which makes them six times as long at worst */
};

/* In the order in which they are drawn. */
enum lane_kind {
    PATH,
    RANGES,
    THREAD,
    STREAM,
    LANE_KINDS
};

struct block {
    int64_t start, end;
    const char *name; /* NULL where it is the account's */
    uint32_t site;
    uint32_t call; /* that it is, or that submitted it; else KP_NONE */
    uint32_t count;
    uint8_t lane, account;
    bool critical;
};

typedef KP_ARRAY(struct block) block_list;

struct scene {
    const struct kp_analysis *analysis;
    const struct kp_step *step;
    block_list blocks;
    struct kp_map lane_numbers[LANE_KINDS];
    const char *lanes[LANE_KINDS * MOST_LANES];
    struct kp_map label_numbers;
    KP_ARRAY(const char *) labels;
    size_t label_bytes;
    struct kp_pool *pool;
};

static const struct kp_step *typical_step(const struct kp_window *window)
{
    int64_t median = kp_median_length(&window->steps);
    const struct kp_step *typical = window->steps.items;
    for (const struct kp_step *step = typical; step < window->steps.items + window->steps.count;
         step++)
        if (llabs(kp_step_length(step) - median) < llabs(kp_step_length(typical) - median))
            typical = step;
    return typical;
}

static uint8_t lane_of(struct scene *scene, enum lane_kind kind, uint64_t key)
{
    uint32_t number = kp_map_number(&scene->lane_numbers[kind], key);
    uint8_t lane = (uint8_t)(kind * MOST_LANES + KP_MIN(number, MOST_LANES) - 1);
    const struct kp_timeline *timeline = scene->analysis->timeline;
    if (number > MOST_LANES)
        scene->lanes[lane] = kind == STREAM   ? "other streams"
                             : kind == THREAD ? "other threads"
                                              : "other ranges";
    else if (!scene->lanes[lane] && kind == STREAM)
        scene->lanes[lane] =
            kp_format(scene->pool, "GPU %u stream %u", (uint32_t)(key >> 32), (uint32_t)key);
    else if (!scene->lanes[lane])
        scene->lanes[lane] =
            kind == PATH ? "critical path"
                         : kp_format(scene->pool, "%s %u", kind == RANGES ? "ranges" : "thread",
                                     timeline->threads.items[key]);
    return lane;
}

static void add_calls(struct scene *scene)
{
    const struct kp_analysis *analysis = scene->analysis;
    const struct kp_timeline *timeline = analysis->timeline;
    for (uint32_t i = scene->step->first; i < scene->step->end; i++) {
        const struct kp_call *call = &timeline->calls.items[i];
        const struct kp_critical *critical = &analysis->explanation.ledger.critical_calls[i];
        KP_PUSH(
            scene->blocks,
            (struct block){call->start, call->end, timeline->functions.items[call->function].name,
                           analysis->sites.of_call[i], i, 1, lane_of(scene, THREAD, call->thread),
                           critical->itself ? critical->account : NO_ACCOUNT, critical->itself});
    }
    int64_t first = timeline->calls.items[scene->step->first].start,
            last = timeline->calls.items[scene->step->end - 1].end;
    first = KP_MIN(first, scene->step->start);
    KP_EACH (range, timeline->ranges)
        if (range->end > first && range->start < last)
            KP_PUSH(scene->blocks,
                    (struct block){KP_MAX(range->start, first), KP_MIN(range->end, last),
                                   range->name, 0, KP_NONE, 1,
                                   lane_of(scene, RANGES, range->thread), NO_ACCOUNT});
}

static void add_operations(struct scene *scene)
{
    const struct kp_analysis *analysis = scene->analysis;
    const struct kp_timeline *timeline = analysis->timeline;
    const char **shape_names = kp_name_shapes(timeline, scene->pool);
    KP_EACH (operation, timeline->operations) {
        uint32_t submitter = kp_submitter(timeline, operation), call = operation->call;
        if (submitter < scene->step->first || submitter >= scene->step->end)
            continue;
        bool moves_data =
            operation->kind == KP_OPERATION_COPY || operation->kind == KP_OPERATION_MEMSET;
        uint8_t account = call != KP_NONE && kp_is_scalar_role(analysis->roles[call])
                              ? KP_ACCOUNT_SCALAR
                          : moves_data ? KP_ACCOUNT_COPY
                                       : KP_ACCOUNT_KERNEL;
        KP_PUSH(scene->blocks,
                (struct block){operation->start, operation->end,
                               kp_operation_name(operation, shape_names),
                               call == KP_NONE ? 0 : analysis->sites.of_call[call], call, 1,
                               lane_of(scene, STREAM, kp_queue_of(operation)), account,
                               analysis->explanation.ledger
                                   .critical_operations[operation - timeline->operations.items]
                                   .itself});
    }
}

static void add_path(struct scene *scene)
{
    kp_path_pieces path = kp_lay_out_path(scene->analysis, scene->pool);
    KP_EACH (piece, path) {
        struct block *last =
            scene->blocks.count ? &scene->blocks.items[scene->blocks.count - 1] : NULL;
        if (piece->start < scene->step->start || piece->end > scene->step->finish)
            continue;
        if (last && last->end == piece->start && last->account == piece->account)
            last->end = piece->end;
        else
            KP_PUSH(scene->blocks, (struct block){piece->start, piece->end, NULL, 0, KP_NONE, 1,
                                                  lane_of(scene, PATH, 0), piece->account, true});
    }
}

static int compare_blocks(const void *left, const void *right)
{
    const struct block *a = left, *b = right;
    return a->lane != b->lane     ? KP_ORDER(a->lane, b->lane)
           : a->start != b->start ? KP_ORDER(a->start, b->start)
                                  : KP_ORDER(b->end, a->end);
}

/* Joins the neighbours that fit in `resolution` together. They take the looks of the longer one. */
static void merge(block_list *blocks, int64_t resolution)
{
    size_t kept = 0;
    KP_EACH (block, *blocks) {
        struct block *last = kept ? &blocks->items[kept - 1] : NULL;
        if (!last || last->lane != block->lane ||
            KP_MAX(last->end, block->end) - last->start > resolution) {
            blocks->items[kept++] = *block;
            continue;
        }
        if (block->end - block->start > last->end - last->start) {
            last->account = block->account;
            last->critical = block->critical;
        }
        last->end = KP_MAX(last->end, block->end);
        last->count += block->count;
    }
    blocks->count = kept;
}

/* The label's number, from 1; or 0 for none, and once there is no room for more. */
static uint32_t find_label(struct scene *scene, const char *text)
{
    uint64_t key = text ? kp_mix_text(0, text) : 0;
    if (!text || scene->label_bytes > LABEL_BYTES || kp_map_get(&scene->label_numbers, key))
        return kp_map_get(&scene->label_numbers, key);
    const char *label = kp_presentable(scene->pool, text, LONGEST_LABEL);
    scene->label_bytes += strlen(label) + 1;
    KP_PUSH(scene->labels, label);
    return kp_map_number(&scene->label_numbers, key);
}

static void put_block(yajl_gen json, struct scene *scene, const struct block *block)
{
    bool single = block->count == 1;
    const struct kp_site *site =
        single && block->site ? &scene->analysis->sites.all.items[block->site] : NULL;
    const int64_t fields[] = {
        block->lane,
        block->start - scene->step->start,
        block->end - block->start,
        block->account,
        block->critical,
        block->count,
        single && block->call != KP_NONE ? block->call - scene->step->first + 1 : 0,
        find_label(scene, single ? block->name : NULL),
        find_label(scene, site ? kp_describe_site(scene->pool, site) : NULL),
    };
    kp_json_open_array(json, NULL);
    for (size_t i = 0; i < KP_COUNT(fields); i++)
        kp_json_integer(json, NULL, fields[i]);
    yajl_gen_array_close(json);
}

static void put_scene(FILE *out, struct scene *scene)
{
    static const char *const kinds[] = {"path", "ranges", "thread", "stream"};
    yajl_gen json = kp_begin_chart(out, "timeline");
    kp_json_integer(json, "length", kp_step_length(scene->step));
    kp_json_open_array(json, "accounts");
    for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
        kp_json_string(json, NULL, kp_account_descriptions[account].name);
    yajl_gen_array_close(json);
    kp_json_open_array(json, "lanes");
    for (size_t lane = 0; lane < KP_COUNT(scene->lanes); lane++) {
        if (!scene->lanes[lane])
            continue;
        kp_json_open(json, NULL);
        kp_json_integer(json, "id", (int64_t)lane);
        kp_json_string(json, "kind", kinds[lane / MOST_LANES]);
        kp_json_string(json, "name", scene->lanes[lane]);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
    kp_json_open_array(json, "blocks");
    KP_EACH (block, scene->blocks)
        put_block(json, scene, block);
    yajl_gen_array_close(json);
    kp_json_open_array(json, "labels");
    KP_EACH (label, scene->labels)
        kp_json_string(json, NULL, *label);
    yajl_gen_array_close(json);
    kp_end_chart(out, json);
}

void kp_put_timeline(struct kp_document *document, const struct kp_analysis *analysis)
{
    KP_SCRATCH(scratch);
    const struct kp_window *window = &analysis->explanation.window;
    struct scene scene = {.analysis = analysis, .step = typical_step(window), .pool = &scratch};
    add_path(&scene);
    add_calls(&scene);
    add_operations(&scene);
    KP_SORT(scene.blocks, compare_blocks);
    int64_t length = kp_step_length(scene.step), resolution = length / MOST_BLOCKS / 16;
    bool merged = scene.blocks.count > MOST_BLOCKS;
    while (scene.blocks.count > MOST_BLOCKS && resolution < INT64_MAX / 2)
        merge(&scene.blocks, resolution += resolution / 2 + 1);

    kp_put_block(
        document, KP_BLOCK_SECTION, window->loop_steps ? "One typical step" : "Timeline",
        kp_format(
            &scratch, "%s as recorded. What is on the critical path is lit.%s",
            kp_duration(&scratch, length),
            merged
                ? kp_format(&scratch,
                            " Neighbours within %s are drawn as one; kprobe export has them all.",
                            kp_duration(&scratch, resolution))
                : ""));
    put_scene(document->page.out, &scene);
    free(scene.blocks.items);
    free(scene.labels.items);
    kp_map_deinit(&scene.label_numbers);
    for (int kind = 0; kind < LANE_KINDS; kind++)
        kp_map_deinit(&scene.lane_numbers[kind]);
}
