#include "tests/fuzz/harness.h"

#include "analyzer/explain/loops/step_counts.h"
#include "analyzer/load/input/inputs.h"
#include "analyzer/render/export/export.h"
#include "analyzer/render/results/report.h"
#include "analyzer/util/files.h"

#include <assert.h>
#include <locale.h>
#include <unistd.h>

size_t fuzz_files_loaded;

static char trace_path[4096];
static int trace_file;
static FILE *sink;

static void remove_trace(void)
{
    unlink(trace_path);
}

static void set_up(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    snprintf(trace_path, sizeof trace_path, "%s/kprobe-fuzz-XXXXXX", kp_temporary_directory());
    trace_file = mkstemp(trace_path);
    sink = tmpfile();
    if (trace_file < 0 || !sink || atexit(remove_trace) != 0)
        abort();
}

static void check_ledger(const struct kp_explanation *explanation)
{
    for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
        assert(explanation->ledger.ns[account] >= 0);
}

/* One format for each input makes several times as many runs. */
static void render(const struct kp_analysis *analysis, size_t variant)
{
    const struct kp_format formats[] = {
        kp_report_format("text", NULL),
        kp_report_format("json", NULL),
        kp_report_format("html", NULL),
        kp_report_format("markdown", NULL),
        kp_report_format("csv", NULL),
        kp_perfetto_format,
        kp_chrome_format,
        kp_sqlite_format,
    };
    const struct kp_format *format = &formats[variant % KP_COUNT(formats)];
    rewind(sink);
    if (ftruncate(fileno(sink), 0) != 0)
        abort();
    void *state = format->begin(format, &(struct kp_page){sink, 20 + (int)(variant % 101)});
    format->add(state, analysis);
    format->end(state);
}

static void explain(struct kp_timeline *timeline, size_t variant)
{
    fuzz_files_loaded++;
    struct kp_window_choice choice = {.whole = variant % 4 == 1, .counted = true};
    if (variant % 4 == 2 && timeline->ranges.count)
        choice.range = timeline->ranges.items[0].name;
    KP_CLEANUP(kp_analysis_deinit) struct kp_analysis analysis;
    if (!kp_analyze(&analysis, timeline, &choice))
        return;
    check_ledger(&analysis.explanation);
    render(&analysis, variant / 4);
}

void fuzz_file(const uint8_t *data, size_t size)
{
    if (!sink)
        set_up();
    if (pwrite(trace_file, data, size, 0) != (ssize_t)size || ftruncate(trace_file, (off_t)size))
        abort();
    KP_CLEANUP(kp_trace_inputs_deinit) struct kp_trace_inputs inputs = {0};
    kp_add_trace_inputs(&inputs, trace_path);
    KP_CLEANUP(kp_timeline_deinit) struct kp_timeline timeline;
    kp_timeline_init(&timeline, inputs.all.items->name);
    if (!kp_load_input(&timeline, inputs.all.items, &(struct kp_kpt_tail){0}))
        explain(&timeline, size);
}
