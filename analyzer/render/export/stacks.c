/* The critical path's stacks, for flame graph viewers. A stack's last frame is in brackets, and
 * says what the time went on. Times are nanoseconds over the window. */
#include "analyzer/render/export/export.h"

#include "analyzer/explain/tree/tree.h"
#include "analyzer/render/json/writer.h"
#include "analyzer/util/text.h"

#include <inttypes.h>
#include <string.h>

typedef KP_ARRAY(const struct kp_node *) stack;

/* Innermost first, and without the root. */
static void climb(stack *frames, const struct kp_tree *tree, const struct kp_node *node,
                  struct kp_pool *pool)
{
    frames->count = 0;
    for (; node != tree->nodes.items; node = &tree->nodes.items[node->parent])
        KP_PUSH_IN(pool, *frames, node); // NOLINT(bugprone-sizeof-expression)
}

static bool ends_stack(const struct kp_node *node)
{
    return node->kind == KP_NODE_COST && node->weight.ns > 0;
}

static const char *name_frame(struct kp_pool *pool, const struct kp_node *node)
{
    return node->kind == KP_NODE_COST ? kp_format(pool, "[%s]", node->name) : node->name;
}

static const char *name_process(struct kp_pool *pool, const struct kp_analysis *analysis)
{
    const char *name =
        analysis->command ? analysis->brief_command : basename(analysis->timeline->path);
    return analysis->rank == KP_UNKNOWN
               ? name
               : kp_format(pool, "%s (rank %" PRId64 ")", name, analysis->rank);
}

/* The format has no escapes. A semicolon would end the frame, and a # at a line's start makes it a
 * comment. */
static const char *fold_name(struct kp_pool *pool, const char *name)
{
    name = kp_printable(pool, name);
    char *folded = KP_NEW(pool, char, 4 * strlen(name) + 1), *out = folded;
    for (const char *at = name, *first = name + strspn(name, " "); *at; at++)
        if (*at == ';' || (*at == '#' && at == first))
            out += snprintf(out, 5, "\\x%02x", *at);
        else
            *out++ = *at;
    return folded;
}

static void *begin_folded(const struct kp_format *format, const struct kp_page *page)
{
    (void)format;
    return page->out;
}

static void add_folded(void *out, const struct kp_analysis *analysis)
{
    KP_SCRATCH(scratch);
    struct kp_tree tree = kp_grow_tree(analysis, &scratch);
    const char **names = KP_NEW(&scratch, const char *, tree.nodes.count);
    stack frames = {0};
    KP_EACH (node, tree.nodes) {
        names[node - tree.nodes.items] = fold_name(
            &scratch, node->kind ? name_frame(&scratch, node) : name_process(&scratch, analysis));
        if (!ends_stack(node))
            continue;
        fputs(names[0], out);
        for (climb(&frames, &tree, node, &scratch); frames.count;)
            fprintf(out, ";%s", names[frames.items[--frames.count] - tree.nodes.items]);
        fprintf(out, " %" PRId64 "\n", node->weight.ns);
    }
}

static void end_folded(void *out)
{
    (void)out;
}

const struct kp_format kp_folded_format = {"folded", begin_folded, add_folded, end_folded};

/* The processes share their frames, which are written last. */
struct speedscope {
    FILE *out;
    yajl_gen json;
    KP_ARRAY(struct kp_position) frames;
    struct kp_map numbers;
    struct kp_pool pool;
};

static void *begin_speedscope(const struct kp_format *format, const struct kp_page *page)
{
    (void)format;
    struct speedscope *file = kp_checked(malloc(sizeof *file));
    *file = (struct speedscope){page->out, kp_json_create(page->out)};
    yajl_gen_config(file->json, yajl_gen_beautify, 0);
    kp_json_open(file->json, NULL);
    kp_json_string(file->json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    kp_json_string(file->json, "exporter", "kprobe@" KP_VERSION);
    kp_json_open_array(file->json, "profiles");
    return file;
}

static uint32_t number_frame(struct speedscope *file, const struct kp_node *node)
{
    KP_SCRATCH(scratch);
    const char *name = name_frame(&scratch, node), *path = node->position.file;
    uint32_t number =
        kp_map_number(&file->numbers, kp_mix_text(kp_mix_text(node->kind, name), path ? path : ""));
    if (number > file->frames.count)
        KP_PUSH_IN(&file->pool, file->frames,
                   (struct kp_position){kp_keep(&file->pool, path), kp_keep(&file->pool, name),
                                        node->position.line});
    return number - 1;
}

static void add_speedscope(void *state, const struct kp_analysis *analysis)
{
    KP_SCRATCH(scratch);
    struct speedscope *file = state;
    yajl_gen json = file->json;
    struct kp_tree tree = kp_grow_tree(analysis, &scratch);
    kp_json_open(json, NULL);
    kp_json_string(json, "type", "sampled");
    kp_json_string(json, "name", name_process(&scratch, analysis));
    kp_json_string(json, "unit", "nanoseconds");
    kp_json_integer(json, "startValue", 0);
    kp_json_integer(json, "endValue", tree.nodes.items[0].weight.ns);

    uint32_t *numbers = KP_NEW(&scratch, uint32_t, tree.nodes.count);
    stack frames = {0};
    kp_json_open_array(json, "samples");
    KP_EACH (node, tree.nodes) {
        if (node->kind && node->weight.ns > 0)
            numbers[node - tree.nodes.items] = number_frame(file, node);
        if (!ends_stack(node))
            continue;
        kp_json_open_array(json, NULL);
        for (climb(&frames, &tree, node, &scratch); frames.count;)
            kp_json_integer(json, NULL, numbers[frames.items[--frames.count] - tree.nodes.items]);
        yajl_gen_array_close(json);
    }
    yajl_gen_array_close(json);
    kp_json_open_array(json, "weights");
    KP_EACH (node, tree.nodes)
        if (ends_stack(node))
            kp_json_integer(json, NULL, node->weight.ns);
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
}

static void end_speedscope(void *state)
{
    struct speedscope *file = state;
    yajl_gen json = file->json;
    yajl_gen_array_close(json);
    kp_json_open(json, "shared");
    kp_json_open_array(json, "frames");
    KP_EACH (frame, file->frames) {
        kp_json_open(json, NULL);
        kp_json_string(json, "name", frame->function);
        if (frame->file)
            kp_json_string(json, "file", frame->file);
        if (frame->line)
            kp_json_integer(json, "line", frame->line);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
    kp_json_end(json);
    fputc('\n', file->out);
    kp_map_deinit(&file->numbers);
    kp_pool_deinit(&file->pool);
    free(file);
}

const struct kp_format kp_speedscope_format = {"speedscope", begin_speedscope, add_speedscope,
                                               end_speedscope};
