#include "analyzer/render/media/html/charts.h"

#include "analyzer/render/media/html/markup.h"

#include <inttypes.h>
#include <string.h>

enum {
    FLAME_BYTES = 160000,
    NODE_BYTES = 48,  /* five numbers, of which the counts are short */
    FRAME_BYTES = 48, /* besides its texts */
    LONGEST_NAME = 160
};

struct frame {
    const char *name, *where, *kind;
    uint64_t place;
};

struct flame {
    KP_ARRAY(struct frame) frames;
    struct kp_map frame_numbers;
    size_t bytes;
    struct kp_pool *pool;
};

static size_t size_in_json(const char *text)
{
    size_t size = 0;
    for (; *text; text++)
        size += *text == '<' ? strlen("\\u003c") : *text == '"' || *text == '\\' ? 2 : 1;
    return size;
}

static uint32_t number_frame(struct flame *flame, const struct kp_node *node)
{
    static const char *const kinds[] = {"all", "own", "library"};
    const char *file = node->position.file ? node->position.file : "";
    uint32_t number = kp_map_number(&flame->frame_numbers,
                                    kp_mix_text(kp_mix_text(node->kind, node->name), file));
    if (number > flame->frames.count) {
        struct frame frame = {kp_presentable(flame->pool, node->name, LONGEST_NAME),
                              kp_presentable(flame->pool, file, LONGEST_NAME),
                              node->kind == KP_NODE_COST
                                  ? kp_account_descriptions[node->account].name
                                  : kinds[node->kind],
                              node->kind == KP_NODE_OWN ? kp_place_of(&node->position) : 0};
        flame->bytes += FRAME_BYTES + size_in_json(frame.name) + size_in_json(frame.where);
        KP_PUSH_IN(flame->pool, flame->frames, frame);
    }
    return number - 1;
}

static int by_time(const void *left, const void *right)
{
    const struct kp_node *const *a = left, *const *b = right;
    return KP_ORDER((*b)->weight.ns, (*a)->weight.ns);
}

static void put_frames(yajl_gen json, const struct flame *flame)
{
    kp_json_open_array(json, "frames");
    KP_EACH (frame, flame->frames) {
        kp_json_open_array(json, NULL);
        kp_json_string(json, NULL, frame->name);
        kp_json_string(json, NULL, frame->where);
        kp_json_string(json, NULL, frame->kind);
        kp_json_string(json, NULL,
                       frame->place ? kp_format(flame->pool, "%" PRIx64, frame->place) : NULL);
        yajl_gen_array_close(json);
    }
    yajl_gen_array_close(json);
}

/* The largest nodes that fit. The sort is stable, so a parent still comes before its children. */
void kp_put_flame(struct kp_document *document, const struct kp_tree *tree)
{
    KP_SCRATCH(scratch);
    struct flame flame = {.pool = &scratch};
    const struct kp_node *root = tree->nodes.items;
    const struct kp_node **order = KP_NEW(&scratch, const struct kp_node *, tree->nodes.count);
    int64_t *written_as = KP_NEW(&scratch, int64_t, tree->nodes.count);
    for (size_t i = 0; i < tree->nodes.count; i++)
        order[i] = root + i;
    kp_sort(order, tree->nodes.count, sizeof *order, by_time); // NOLINT(bugprone-sizeof-expression)

    yajl_gen json = kp_begin_chart(document->page.out, "flame");
    kp_json_integer(json, "steps", (int64_t)tree->steps);
    kp_json_open_array(json, "nodes");
    for (size_t i = 0;
         i < tree->nodes.count && order[i]->weight.ns > 0 && flame.bytes < FLAME_BYTES; i++) {
        const struct kp_node *node = order[i];
        written_as[node - root] = (int64_t)i;
        flame.bytes += NODE_BYTES;
        const int64_t fields[] = {i ? written_as[node->parent] : -1, number_frame(&flame, node),
                                  node->weight.ns, (int64_t)node->weight.launches,
                                  (int64_t)node->weight.reads};
        kp_json_open_array(json, NULL);
        for (size_t field = 0; field < KP_COUNT(fields); field++)
            kp_json_integer(json, NULL, fields[field]);
        yajl_gen_array_close(json);
    }
    yajl_gen_array_close(json);
    put_frames(json, &flame);
    kp_end_chart(document->page.out, json);
    kp_map_deinit(&flame.frame_numbers);
}
