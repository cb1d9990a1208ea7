#include "analyzer/render/json/json.h"

static void put_site_if(yajl_gen json, const char *key, const struct kp_site *site)
{
    if (kp_json_open_if(json, key, site && (site->position.file || site->module))) {
        kp_json_site_members(json, site);
        yajl_gen_map_close(json);
    }
}

static void put_tail(yajl_gen json, const struct kp_analysis *analysis)
{
    const struct kp_tail *tail = &analysis->explanation.tail;
    if (!kp_json_open_if(json, "slowest", tail->steps))
        return;
    kp_json_integer(json, "steps", (int64_t)tail->steps);
    kp_json_integer(json, "step_ns", tail->slow_ns);
    kp_json_integer(json, "usual_step_ns", tail->usual_ns);
    kp_json_accounts(json, "gap_ns", tail->accounts);
    kp_json_open_array(json, "lines");
    KP_EACH (line, tail->lines) {
        kp_json_open(json, NULL);
        kp_json_site(json, &analysis->sites.all.items[line->site]);
        kp_json_integer(json, "gap_ns", line->ns);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
}

static void put_explained(yajl_gen json, const struct kp_analysis *analysis)
{
    const struct kp_explanation *explanation = &analysis->explanation;
    const struct kp_window *window = &explanation->window;
    const struct kp_loop_summary *summary = explanation->overview.explained;
    if (!kp_json_open_if(json, "loop", window->loop_steps))
        return;
    put_site_if(json, "site", summary ? &summary->loop->site : NULL);
    kp_json_integer(json, "steps", (int64_t)window->loop_steps);
    kp_json_integer(json, "step_ns", window->median_step);
    kp_json_integer(json, "p95_ns", window->p95);
    kp_json_integer(json, "p99_ns", window->p99);
    kp_json_integer(json, "untraced_step_ns", explanation->untraced_step_ns);
    kp_json_integer(json, "native_step_ns", explanation->native_step_ns);
    kp_json_integer(json, "graph_step_ns", explanation->graph_step_ns);
    kp_json_integer(json, "startup_ns", window->startup);
    kp_json_integer(json, "idle_ns", window->idle);
    put_tail(json, analysis);
    kp_json_open_array(json, "occasional");
    KP_EACH (occasion, explanation->overview.occasions) {
        kp_json_open(json, NULL);
        kp_json_site(json, &analysis->sites.all.items[occasion->site]);
        kp_json_real(json, "every", occasion->every);
        kp_json_integer(json, "step_ns", occasion->ns);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
}

void kp_json_loops(yajl_gen json, const struct kp_analysis *analysis)
{
    put_explained(json, analysis);
    kp_json_open_array(json, "loops");
    KP_EACH (summary, analysis->explanation.overview.loops) {
        kp_json_open(json, NULL);
        kp_json_site(json, &summary->loop->site);
        put_site_if(json, "under", &summary->loop->under);
        kp_json_string(json, "name", summary->known ? summary->known->name : NULL);
        kp_json_integer(json, "parent", summary->parent == KP_NONE ? KP_UNKNOWN : summary->parent);
        kp_json_integer(json, "steps", (int64_t)summary->steps);
        kp_json_integer(json, "step_ns", summary->step_ns);
        kp_json_integer(json, "p95_ns", summary->p95_ns);
        kp_json_integer(json, "p99_ns", summary->p99_ns);
        kp_json_integer(json, "untraced_step_ns", summary->untraced_step_ns);
        kp_json_integer(json, "first_ns", summary->lead_ns);
        kp_json_integer(json, "idle_ns", summary->idle_ns);
        kp_json_real(json, "share", summary->share);
        kp_json_string(json, "verdict", kp_verdict_names[summary->verdict]);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}
