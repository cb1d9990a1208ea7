#include "analyzer/render/json/json.h"

#include "analyzer/render/json/writer.h"

#include <math.h>

static int64_t whole(double value)
{
    return isnan(value) ? KP_UNKNOWN : llround(value);
}

static void put_kernel(yajl_gen json, const char *key, const struct kp_tally *kernel)
{
    if (!kp_json_open_if(json, key, kernel))
        return;
    kp_json_string(json, "name", kernel->name);
    kp_json_real(json, "count", kernel->count);
    kp_json_integer(json, "total_ns", whole(kernel->ns));
    kp_json_extent(json, "grid", kernel->shape.grid);
    kp_json_extent(json, "block", kernel->shape.block);
    kp_json_integer(json, "registers",
                    kernel->shape.registers ? kernel->shape.registers : KP_UNKNOWN);
    yajl_gen_map_close(json);
}

static void put_events(yajl_gen json, const char *key, const kp_pairs *pairs, bool with_bytes)
{
    kp_json_open_array(json, key);
    KP_EACH (pair, *pairs) {
        kp_json_open(json, NULL);
        kp_json_string(json, "name", kp_pair_name(pair));
        for (int side = 0; side < 2; side++) {
            const struct kp_tally *tally = side ? pair->subject : pair->reference;
            kp_json_open(json, side ? "subject" : "reference");
            kp_json_real(json, "count", kp_count_of(tally));
            if (with_bytes)
                kp_json_integer(json, "bytes", tally ? whole(tally->bytes) : 0);
            yajl_gen_map_close(json);
        }
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void open_portion(yajl_gen json, const struct kp_portion_gap *gap)
{
    kp_json_open(json, NULL);
    kp_json_string(json, "name", gap->portion->name);
    kp_json_integer(json, "reference_ns", whole(gap->ns[0]));
    kp_json_integer(json, "subject_ns", whole(gap->ns[1]));
    kp_json_integer(json, "gap_ns", whole(kp_gap_of(gap)));
}

static void put_portions(yajl_gen json, const char *key, const kp_portion_gaps *gaps,
                         bool functions)
{
    kp_json_open_array(json, key);
    KP_EACH (gap, *gaps) {
        open_portion(json, gap);
        if (functions) {
            kp_json_string(json, "file", gap->portion->position.file);
            kp_json_string(json, "function", gap->portion->position.function);
        }
        kp_json_string(json, "package", gap->portion->package);
        kp_json_string(json, "state", kp_state_names[gap->portion->state]);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

static void put_program(yajl_gen json, const struct kp_difference *difference)
{
    kp_json_open(json, "program");
    kp_json_integer(json, "reference_samples", (int64_t)difference->reference->program.samples);
    kp_json_integer(json, "subject_samples", (int64_t)difference->subject->program.samples);
    put_portions(json, "parts", &difference->program.parts, false);
    kp_json_open_array(json, "lines");
    KP_EACH (line, difference->program.lines) {
        const struct kp_position *position = &line->portion->position;
        open_portion(json, line);
        kp_json_string(json, "file", position->file);
        kp_json_integer(json, "line", position->line ? position->line : KP_UNKNOWN);
        kp_json_string(json, "function", position->function);
        kp_json_string(json, "text", line->portion->text);
        put_portions(json, "functions", &line->functions, true);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
}

static void put_difference(yajl_gen json, const struct kp_difference *difference)
{
    kp_json_string(json, "cause", kp_cause_names[difference->cause]);
    kp_json_accounts(json, "gap_ns", difference->gap.ns);
    kp_json_integer(json, "exposed_kernel_ns", whole(difference->exposed_ns));
    kp_json_open_array(json, "kernels");
    KP_EACH (pair, difference->kernels) {
        kp_json_open(json, NULL);
        kp_json_string(json, "name", kp_pair_name(pair));
        kp_json_string(json, "paired_by",
                       pair->by_position                  ? "position"
                       : pair->reference && pair->subject ? "name"
                                                          : NULL);
        put_kernel(json, "reference", pair->reference);
        put_kernel(json, "subject", pair->subject);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
    put_events(json, "copies", &difference->transfers, true);
    put_events(json, "calls", &difference->calls, false);
    put_program(json, difference);
}

static void put_side(yajl_gen json, const char *key, const struct kp_side *side,
                     const struct kp_step_ledger *ledger)
{
    kp_json_open(json, key);
    kp_json_string(json, "command", side->command);
    kp_json_string(json, "device", side->device);
    kp_json_integer(json, "runs", (int64_t)side->runs.count);
    kp_json_site(json, &side->site);
    kp_json_integer(json, "steps", (int64_t)side->steps);
    kp_json_integer(json, "step_ns", ledger->step_ns);
    kp_json_accounts(json, "ledger_ns", ledger->ns);
    yajl_gen_map_close(json);
}

void kp_comparison_json(FILE *out, const struct kp_comparison *comparison)
{
    const struct kp_difference *difference = &comparison->difference;
    yajl_gen json = kp_json_begin(out);
    put_side(json, "reference", difference->reference, &difference->reference_ledger);
    put_side(json, "subject", difference->subject, &difference->subject_ledger);
    kp_json_real(json, "ratio", comparison->interval.ratio);
    kp_json_open_array(json, "ratio_interval");
    kp_json_real(json, NULL, comparison->interval.low);
    kp_json_real(json, NULL, comparison->interval.high);
    yajl_gen_array_close(json);
    kp_json_string(json, "verdict", kp_standing_names[comparison->standing]);
    put_difference(json, difference);
    kp_json_warnings(json, comparison->warnings.items, comparison->warnings.count);
    kp_json_end(json);
}

static void put_pair(yajl_gen json, const char *key, uint64_t first, uint64_t second)
{
    kp_json_open_array(json, key);
    kp_json_integer(json, NULL, (int64_t)first);
    kp_json_integer(json, NULL, (int64_t)second);
    yajl_gen_array_close(json);
}

static void put_entrant(yajl_gen json, const struct kp_entrant *entrant)
{
    const struct kp_setting *setting = &entrant->setting;
    bool ran = entrant->outcome == KP_RAN;
    kp_json_open(json, NULL);
    kp_json_string(json, "name", entrant->label);
    kp_json_string(json, "outcome", kp_outcome_names[entrant->outcome]);
    kp_json_string(json, ran ? "summary" : "reason", entrant->summary);
    put_pair(json, "size", setting->rows, setting->columns);
    kp_json_string(json, "type", setting->type);
    put_pair(json, "block", setting->block[0], setting->block[1]);
    kp_json_string(json, "step", setting->step->name);
    if (ran) {
        kp_json_bool(json, "cpu", entrant->on_cpu);
        kp_json_integer(json, "step_ns", entrant->step_ns);
        kp_json_integer(json, "first_step_ns", entrant->first_step_ns);
        kp_json_integer(json, "turns", (int64_t)entrant->turns.count);
        kp_json_real(json, "spread", entrant->spread);
        kp_json_real(json, "ratio", entrant->ratio);
    }
    if (entrant->explained) {
        kp_json_integer(json, "recorded_step_ns", entrant->recorded_step_ns);
        kp_json_real(json, "bandwidth_gb_s", entrant->bandwidth);
        kp_json_accounts(json, "ledger_ns", entrant->difference.subject_ledger.ns);
        put_difference(json, &entrant->difference);
    }
    yajl_gen_map_close(json);
}

void kp_league_json(FILE *out, const struct kp_league *league)
{
    yajl_gen json = kp_json_begin(out);
    kp_json_string(json, "workload", league->workload);
    kp_json_string(json, "device", league->device);
    kp_json_string(json, "reference", league->reference ? league->reference->label : NULL);
    kp_json_open_array(json, "contestants");
    KP_EACH (entrant, league->entrants)
        put_entrant(json, entrant);
    yajl_gen_array_close(json);
    kp_json_warnings(json, league->warnings.items, league->warnings.count);
    kp_json_end(json);
}

static void put_crossing(yajl_gen json, const char *key, const struct kp_crossing *crossing)
{
    static const char *const kinds[] = {NULL, "always", "never", "between"};
    if (!kp_json_open_if(json, key, crossing->kind != KP_NOT_MEASURED))
        return;
    kp_json_string(json, "kind", kinds[crossing->kind]);
    kp_json_integer(json, "low", whole(crossing->below->position));
    kp_json_integer(json, "high", whole(crossing->above->position));
    kp_json_integer(json, "estimate", whole(crossing->estimate));
    yajl_gen_map_close(json);
}

static void put_series(yajl_gen json, const struct kp_sweep *sweep, const struct kp_series *series)
{
    kp_json_open(json, NULL);
    kp_json_string(json, "name", series->label);
    kp_json_bool(json, "cpu", series->on_cpu);
    kp_json_bool(json, "transfers", series->transfers);
    put_crossing(json, "beats_cpu", &series->beats_cpu);
    put_crossing(json, "first_step_beats_cpu", &series->first_step_beats_cpu);
    kp_json_string(json, "fastest", series->fastest ? series->fastest->text : NULL);
    kp_json_open_array(json, "points");
    KP_EACH (point, series->points) {
        const struct kp_value *value = &sweep->values.items[point - series->points.items];
        kp_json_open(json, NULL);
        kp_json_string(json, "value", value->text);
        kp_json_integer(json, "position", whole(value->position));
        kp_json_string(json, "outcome", kp_outcome_names[point->outcome]);
        kp_json_string(json, "reason", point->reason);
        kp_json_integer(json, "step_ns", point->step_ns);
        kp_json_integer(json, "first_step_ns", point->first_step_ns);
        kp_json_real(json, "overhead", point->overhead);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
}

void kp_sweep_json(FILE *out, const struct kp_sweep *sweep)
{
    yajl_gen json = kp_json_begin(out);
    kp_json_string(json, "subject", sweep->subject);
    kp_json_string(json, "device", sweep->device);
    kp_json_string(json, "over", sweep->over_blocks ? "blocks" : "sizes");
    kp_json_bool(json, "interrupted", sweep->interrupted);
    put_crossing(json, "work_dominates", &sweep->work_dominates);
    kp_json_open_array(json, "series");
    KP_EACH (series, sweep->series)
        put_series(json, sweep, series);
    yajl_gen_array_close(json);
    kp_json_end(json);
}
