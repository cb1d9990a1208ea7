/* Figures are over the window, as the ledger's are. */
#include "analyzer/render/json/json.h"

#include "analyzer/explain/tree/code.h"
#include "analyzer/explain/tree/listing.h"
#include "analyzer/explain/tree/outline.h"
#include "analyzer/util/spread.h"

static void put_costs(yajl_gen json, struct kp_weight weight, const kp_spendings *spendings)
{
    kp_json_integer(json, "ns", weight.ns);
    kp_json_integer(json, "launches", (int64_t)weight.launches);
    kp_json_integer(json, "scalar_reads", (int64_t)weight.reads);
    kp_json_open(json, "self_ns");
    KP_EACH (spending, *spendings)
        kp_json_integer(json, spending->cost, spending->ns);
    yajl_gen_map_close(json);
}

/* A list, since stacks go deeper than JSON's readers let objects nest. */
static void put_tree(yajl_gen json, const struct kp_tree *tree, struct kp_pool *pool)
{
    kp_outline outline = kp_outline_tree(tree, 0, pool);
    KP_ARRAY(int64_t) latest = {0}; /* row, by depth */
    kp_json_open_array(json, "tree");
    KP_EACH (branch, outline) {
        const struct kp_node *node = branch->first;
        *KP_AT_IN(pool, latest, branch->depth) = branch - outline.items;
        kp_json_open(json, NULL);
        kp_json_integer(json, "parent",
                        branch->depth ? latest.items[branch->depth - 1] : KP_UNKNOWN);
        kp_json_string(json, "name", node->name);
        kp_json_string(json, "file", node->position.file);
        kp_json_integer(json, "line", node->position.line ? node->position.line : KP_UNKNOWN);
        kp_json_string(json, "function", node->position.function);
        kp_json_string(json, "package", node->package);
        put_costs(json, branch->weight, &branch->spendings);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_listing(yajl_gen json, const struct kp_timeline *timeline,
                        const struct kp_listing *listing)
{
    KP_SCRATCH(scratch);
    kp_source_lines code = kp_read_code(timeline, listing->file, &scratch);
    kp_json_open(json, NULL);
    kp_json_string(json, "file", listing->file);
    kp_json_string(json, "problem",
                   code.count ? NULL : kp_why_no_code(timeline, listing->file, &scratch));
    kp_json_open_array(json, "lines");
    KP_EACH (cost, listing->lines) {
        uint32_t line = cost->position.line;
        kp_json_open(json, NULL);
        kp_json_integer(json, "line", line);
        kp_json_string(json, "text", line <= code.count ? code.items[line - 1] : NULL);
        put_costs(json, cost->weight, &cost->spendings);
        kp_json_integer(json, "called_ns", KP_MAX(cost->total_ns - cost->weight.ns, 0));
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
}

void kp_json_views(yajl_gen json, const struct kp_analysis *analysis, const struct kp_views *views)
{
    KP_SCRATCH(scratch);
    if (!views)
        return;
    struct kp_tree tree = kp_grow_tree(analysis, &scratch);
    if (views->tree)
        put_tree(json, &tree, &scratch);
    if (!views->source)
        return;
    kp_listings listings = kp_list_files(&tree, &scratch);
    kp_json_open_array(json, "source");
    KP_EACH (listing, listings)
        if (!views->file || kp_names_file(analysis->timeline, views->file, listing->file))
            put_listing(json, analysis->timeline, listing);
    yajl_gen_array_close(json);
}
