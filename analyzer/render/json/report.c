#include "analyzer/render/json/json.h"

#include "analyzer/render/json/writer.h"

static void put_count(yajl_gen json, const char *key, uint64_t count, bool known)
{
    kp_json_integer(json, key, known ? (int64_t)count : KP_UNKNOWN);
}

static void put_spread(yajl_gen json, const char *key, const struct kp_spread *spread)
{
    if (!kp_json_open_if(json, key, spread->count))
        return;
    put_count(json, "count", spread->count, true);
    kp_json_integer(json, "total_ns", spread->total);
    kp_json_integer(json, "median_ns", spread->median);
    kp_json_integer(json, "p90_ns", spread->p90);
    kp_json_integer(json, "p99_ns", spread->p99);
    yajl_gen_map_close(json);
}

static void put_call_counts(yajl_gen json, const struct kp_call_counts *counts)
{
    put_count(json, "launches", counts->launches, true);
    put_count(json, "graph_launches", counts->graph_launches, true);
    put_count(json, "syncs", counts->syncs, true);
    put_count(json, "scalar_reads", counts->scalar_reads, true);
    put_count(json, "scalar_writes", counts->scalar_writes, true);
    put_count(json, "fills", counts->fills, true);
    put_count(json, "transfers", counts->transfers, true);
}

static void put_identity(yajl_gen json, const struct kp_analysis *analysis)
{
    const struct kp_timeline *timeline = analysis->timeline;
    kp_json_integer(json, "pid", analysis->pid);
    kp_json_string(json, "command", analysis->command);
    kp_json_string(json, "mode", kp_property(timeline, "mode"));
    kp_json_bool(json, "complete", timeline->complete);
    put_count(json, "dropped", timeline->dropped, true);
    kp_json_bool(json, "abridged", timeline->survey);
    kp_json_string(json, "trace", timeline->path);
    kp_json_string(json, "tool", timeline->tool ? timeline->tool : "kprobe");
    kp_json_string(json, "host", kp_property(timeline, "host"));
    kp_json_integer(json, "rank", analysis->rank);
    kp_json_integer(json, "local_rank", analysis->local_rank);
    kp_json_integer(json, "world_size", analysis->world_size);

    static const char *const components[] = {"kprobe", "driver", "cupti", "python"};
    kp_json_open(json, "versions");
    for (size_t i = 0; i < KP_COUNT(components); i++)
        kp_json_string(json, components[i], kp_property(timeline, components[i]));
    yajl_gen_map_close(json);

    const int64_t *busy = analysis->explanation.busy_by_device;
    kp_json_open_array(json, "devices");
    KP_EACH (device, timeline->devices) {
        kp_json_open(json, NULL);
        put_count(json, "ordinal", device->ordinal, true);
        kp_json_string(json, "name", device->name);
        put_count(json, "multiprocessors", device->multiprocessors, device->multiprocessors);
        kp_json_integer(json, "window_busy_ns",
                        busy ? busy[device - timeline->devices.items] : KP_UNKNOWN);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_totals(yajl_gen json, const struct kp_totals *totals)
{
    bool timed = totals->span_ns != KP_UNKNOWN;
    kp_json_open(json, "counts");
    put_call_counts(json, &totals->counts);
    put_count(json, "kernels", totals->operations[KP_OPERATION_KERNEL], timed);
    put_count(json, "copies", totals->operations[KP_OPERATION_COPY], timed);
    put_count(json, "memsets", totals->operations[KP_OPERATION_MEMSET], timed);
    put_count(json, "whole_graphs", totals->operations[KP_OPERATION_GRAPH], timed);
    put_count(json, "between_windows", totals->between_windows, true);
    put_count(json, "kernels_without_call", totals->kernels_without_call, timed);
    yajl_gen_map_close(json);

    kp_json_open(json, "gpu");
    kp_json_integer(json, "kernel_ns", totals->kernel_ns);
    kp_json_integer(json, "busy_ns", totals->busy_ns);
    kp_json_integer(json, "span_ns", totals->span_ns);
    kp_json_bool(json, "estimated", totals->estimated);
    yajl_gen_map_close(json);
    put_spread(json, "between_calls", &totals->host_gaps);
}

static void put_kernels(yajl_gen json, const char *key, const struct kp_analysis *analysis,
                        const kp_kernels *kernels)
{
    kp_json_open_array(json, key);
    KP_EACH (kernel, *kernels) {
        kp_json_open(json, NULL);
        kp_json_string(json, "name", kernel->name);
        put_count(json, "count", kernel->count, true);
        kp_json_integer(json, "total_ns", kernel->total_ns);
        kp_json_real(json, "share", kp_share_of_kernel(analysis, kernel));
        kp_json_bool(json, "estimated", kernel->estimated);
        kp_json_integer(json, "median_ns", kernel->duration.median);
        if (kernel->shape) {
            kp_json_extent(json, "grid", kernel->shape->grid);
            kp_json_extent(json, "block", kernel->shape->block);
            put_count(json, "shared_bytes", kernel->shape->shared_bytes, true);
            put_count(json, "shapes", kernel->shape_count, true);
            put_count(json, "registers", kernel->registers, kernel->registers);
            kp_json_bool(json, "communication", kernel->communicates);
            kp_json_string(json, "symbol", kernel->symbol);
            kp_json_string(json, "signature", kernel->signature);
        }
        put_spread(json, "duration", &kernel->duration);
        put_spread(json, "call", &kernel->call);
        kp_json_integer(json, "untraced_call_ns", kernel->untraced_call_ns);
        put_spread(json, "to_start", &kernel->to_start);
        put_spread(json, "queued", &kernel->queued);
        kp_json_site(json, &analysis->sites.all.items[kernel->site]);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_sites_and_calls(yajl_gen json, const struct kp_totals *totals)
{
    kp_json_open_array(json, "sites");
    KP_EACH (row, totals->sites) {
        kp_json_open(json, NULL);
        kp_json_site_members(json, row->site);
        put_call_counts(json, &row->counts);
        kp_json_integer(json, "call_ns", row->counts.call_ns);
        kp_json_integer(json, "between_calls_ns", row->counts.host_ns);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);

    kp_json_open_array(json, "calls");
    KP_EACH (function, totals->functions) {
        kp_json_open(json, NULL);
        kp_json_string(json, "name", function->name);
        put_spread(json, "duration", &function->time);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_ledger(yajl_gen json, const struct kp_explanation *explanation)
{
    const struct kp_window *window = &explanation->window;
    kp_json_string(json, "verdict", kp_verdict_names[explanation->verdict]);
    kp_json_integer(json, "window_ns", window->duration);
    kp_json_bool(json, "window_sampled", window->sampled);
    put_count(json, "window_steps", window->steps.count, true);
    kp_json_integer(json, "window_busy_ns", explanation->busy_ns);
    kp_json_integer(json, "window_communication_ns", explanation->ledger.communication);
    kp_json_integer(json, "replayed_ns", explanation->replayed_ns);
    kp_json_accounts(json, "ledger_ns", explanation->ledger.ns);
}

static void put_via(yajl_gen json, const struct kp_analysis *analysis, uint32_t stack,
                    uint32_t line)
{
    KP_SCRATCH(scratch);
    kp_frame_list frames = kp_frames_beneath(&analysis->stacks, stack, line, &scratch);
    kp_json_open_array(json, "via");
    KP_EACH (frame, frames) {
        const struct kp_position *position = &(*frame)->position;
        kp_json_open(json, NULL);
        kp_json_string(json, "file", position->file ? position->file : (*frame)->module);
        put_count(json, "line", position->line, position->line);
        kp_json_string(json, "function", position->function);
        kp_json_string(json, "package", (*frame)->package);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_program(yajl_gen json, const struct kp_analysis *analysis)
{
    const struct kp_program *program = &analysis->explanation.program;
    KP_SCRATCH(scratch);
    kp_path_rows rows = kp_list_program(program, &analysis->stacks, &scratch);
    kp_json_open_array(json, "program");
    KP_EACH (row, rows) {
        kp_json_open(json, NULL);
        kp_json_site(json, &analysis->sites.all.items[row->site]);
        put_via(json, analysis, row->stack, row->line);
        kp_json_string(json, "state", kp_state_names[row->state]);
        kp_json_integer(json, "ns", row->ns);
        if (kp_json_open_if(json, "holder", row->holder)) {
            kp_json_site_members(json, &analysis->sites.all.items[row->holder]);
            yajl_gen_map_close(json);
        }
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);

    kp_json_open(json, "samples");
    put_count(json, "taken", analysis->timeline->samples_taken, true);
    put_count(json, "torn", analysis->timeline->torn_samples, true);
    put_count(json, "used", program->samples, true);
    kp_json_bool(json, "enough", program->samples && !program->rough);
    yajl_gen_map_close(json);
}

static void put_findings(yajl_gen json, const struct kp_analysis *analysis)
{
    kp_json_open_array(json, "findings");
    KP_EACH (finding, analysis->explanation.findings) {
        kp_json_open(json, NULL);
        kp_json_string(json, "rule", kp_rule_name(finding->rule));
        kp_json_site(json, &analysis->sites.all.items[finding->site]);
        put_via(json, analysis, finding->stack, finding->line);
        kp_json_string(json, "state",
                       finding->state < KP_STATE_COUNT ? kp_state_names[finding->state] : NULL);
        kp_json_string(json, "label", finding->label);
        kp_json_real(json, "count", finding->count);
        kp_json_real(json, "speedup", finding->speedup);
        kp_json_real(json, "speedup_together", finding->together);
        kp_json_open_array(json, "requires");
        KP_EACH (other, analysis->explanation.findings)
            if (kp_requires(finding, other))
                kp_json_integer(json, NULL, other - analysis->explanation.findings.items);
        yajl_gen_array_close(json);
        kp_json_string(json, "summary", finding->summary);
        kp_json_string(json, "advice", finding->advice);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_costs(yajl_gen json, const struct kp_costs *costs)
{
    kp_json_open(json, "costs");
    for (int cost = 0; cost < KP_COST_COUNT; cost++) {
        kp_json_open(json, kp_cost_descriptions[cost].name);
        kp_json_integer(json, "ns", costs->ns[cost]);
        kp_json_string(json, "source", kp_cost_source_names[costs->source[cost]]);
        yajl_gen_map_close(json);
    }
    yajl_gen_map_close(json);
}

struct report {
    yajl_gen json;
    const struct kp_views *views;
    bool has_job;
};

static void *begin(const struct kp_format *format, const struct kp_page *page)
{
    struct report *report = kp_checked(calloc(1, sizeof *report));
    report->views = format->views;
    report->json = kp_json_begin(page->out);
    kp_json_open_array(report->json, "processes");
    return report;
}

static void add(void *state, const struct kp_analysis *analysis)
{
    yajl_gen json = ((struct report *)state)->json;
    kp_json_open(json, NULL);
    put_identity(json, analysis);
    put_totals(json, &analysis->totals);
    kp_json_loops(json, analysis);
    put_ledger(json, &analysis->explanation);
    put_program(json, analysis);
    kp_json_views(json, analysis, ((struct report *)state)->views);
    put_findings(json, analysis);
    put_kernels(json, "kernels", analysis, &analysis->kernels);
    put_kernels(json, "graphs", analysis, &analysis->graphs);
    put_sites_and_calls(json, &analysis->totals);
    put_costs(json, &analysis->explanation.costs);
    kp_json_warnings(json, analysis->timeline->warnings.items, analysis->timeline->warnings.count);
    yajl_gen_map_close(json);
}

static void add_job(void *state, const struct kp_job *job)
{
    struct report *report = state;
    yajl_gen_array_close(report->json);
    kp_json_job(report->json, job);
    report->has_job = true;
}

static void end(void *state)
{
    struct report *report = state;
    if (!report->has_job) {
        yajl_gen_array_close(report->json);
        kp_json_null(report->json, "job");
    }
    kp_json_end(report->json);
    free(report);
}

const struct kp_format kp_json_format = {"json", begin, add, end, add_job};
