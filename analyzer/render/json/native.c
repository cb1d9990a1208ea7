#include "analyzer/render/json/json.h"

static const char *const keys[KP_LADDER_RUNGS] = {"step_ns", "waiting_ns", "native_ns", "graph_ns",
                                                  "kernel_ns"};

static void put_spreads(yajl_gen json, const struct kp_native *native)
{
    kp_json_open(json, "spread");
    for (int i = 0; i < KP_LADDER_RUNGS; i++)
        if (kp_json_open_if(json, keys[i], native->ladder[i].median != KP_UNKNOWN)) {
            kp_json_integer(json, "low", native->ladder[i].low);
            kp_json_integer(json, "high", native->ladder[i].high);
            yajl_gen_map_close(json);
        }
    yajl_gen_map_close(json);
}

void kp_native_json(FILE *out, const struct kp_native *native)
{
    const struct kp_analysis *analysis = native->analysis;
    const struct kp_twin_result *twin = &native->twin;
    yajl_gen json = kp_json_begin(out);
    kp_json_string(json, "command", analysis->command);
    kp_json_open(json, "loop");
    kp_json_site(json, &analysis->loops.all.items[analysis->loop].site);
    yajl_gen_map_close(json);
    kp_json_integer(json, "steps", twin->steps);
    kp_json_integer(json, "operations", twin->operations);
    kp_json_integer(json, "streams", twin->streams);
    for (int i = 0; i < KP_LADDER_RUNGS; i++)
        kp_json_integer(json, keys[i], native->ladder[i].median);
    put_spreads(json, native);
    kp_json_open(json, "model");
    for (int i = KP_LADDER_TWIN + KP_RUNG_NATIVE; i < KP_LADDER_KERNELS; i++)
        kp_json_integer(json, keys[i], native->estimates[i]);
    yajl_gen_map_close(json);
    kp_json_open(json, "check");
    kp_json_string(json, "result", kp_check_names[twin->check]);
    kp_json_integer(json, "changed_bytes", (int64_t)twin->changed_bytes);
    kp_json_integer(json, "differing_bytes", (int64_t)twin->differing_bytes);
    kp_json_integer(json, "varying_bytes", (int64_t)twin->varying_bytes);
    yajl_gen_map_close(json);
    kp_json_warnings(json, native->warnings.items, native->warnings.count);
    kp_json_end(json);
}
