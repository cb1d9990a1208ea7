/* hot-kernel: when the GPU is the limit, the kernels that hold the time. What a faster one would
 * gain depends on the kernel, so nothing is predicted, except for a framework's bookkeeping. */
#include "analyzer/explain/rules/rule.h"

#include "analyzer/frameworks/framework.h"
#include "analyzer/util/text.h"

#include <math.h>
#include <string.h>

enum {
    MOST_KERNELS = 3,
    NAME_COLUMNS = 80,
    LEAST_SHARE_DIVISOR = 5 /* of the window; the kernel table has the rest */
};

static const struct kp_wording wording = {
    "makes", "launch", "Nsight Compute, or a like tool for your GPU, shows what limits a kernel."};

struct kernel {
    const char *symbol;
    int64_t critical;
};

static int compare_kernels(const void *left, const void *right)
{
    const struct kernel *a = left, *b = right;
    return a->critical != b->critical ? KP_ORDER(b->critical, a->critical)
                                      : strcmp(a->symbol, b->symbol);
}

/* Suspects the kernel's launches. Returns the line whose launches of it ran longest. */
static uint32_t suspect_launches(struct kp_inquiry *inquiry, const char *symbol)
{
    KP_SCRATCH(scratch);
    const struct kp_timeline *timeline = inquiry->timeline;
    int64_t *by_site = KP_NEW(&scratch, int64_t, inquiry->sites->all.count);
    uint32_t longest = 0;
    inquiry->suspects.count = 0;
    KP_EACH_CALL (index, inquiry->window)
        KP_EACH_OPERATION (at, timeline, kp_call_at(inquiry, index)) {
            const struct kp_operation *operation = &timeline->operations.items[at];
            if (timeline->shapes.items[operation->shape].name != symbol)
                continue;
            uint32_t site = kp_site_of(inquiry, index);
            kp_suspect(inquiry, index, site, &wording);
            if ((by_site[site] += operation->end - operation->start) > by_site[longest])
                longest = site;
        }
    return longest;
}

static bool keeps_books(const struct kp_inquiry *inquiry, uint32_t index)
{
    const char *const *symbols = kp_framework_at(inquiry, index)->bookkeeping.seen;
    return symbols && kp_contains_any(
                          kp_launched_name(inquiry->timeline, kp_call_at(inquiry, index)), symbols);
}

static void add_finding(struct kp_inquiry *inquiry, const struct kernel *kernel, int64_t total)
{
    KP_SCRATCH(scratch);
    uint32_t site = suspect_launches(inquiry, kernel->symbol);
    if (!inquiry->suspects.count || kp_is_blamed(inquiry, site, "small-grid") ||
        kp_is_blamed(inquiry, site, "managed-memory") ||
        keeps_books(inquiry, inquiry->suspects.items[0].call))
        return;
    const struct kp_site *line = &inquiry->sites->all.items[site];
    struct kp_finding *finding =
        kp_add_finding(inquiry, site, inquiry->suspects.count, NAN, &wording);
    finding->share = fmin((double)kernel->critical / (double)total, 1);
    finding->summary =
        kp_format(inquiry->pool, "%.0f%% of the time is in %s%s%s.", 100 * finding->share,
                  kp_clip(&scratch, kp_short_kernel_name(&scratch, kernel->symbol), NAME_COLUMNS),
                  site ? ", launched mostly by " : "", site ? kp_site_label(&scratch, line) : "");
    if (kp_runs_on_cpu(inquiry->timeline))
        finding->advice = "It runs on the CPU: if you meant a GPU, see `kprobe doctor`. Otherwise "
                          "perf shows what limits it.";
    for (const struct kp_tip *tip = kp_framework_of_site(line)->kernel_advice; tip && tip->text;
         tip++)
        if (kp_contains_any(kernel->symbol, tip->seen))
            finding->advice = tip->text;
}

static void judge_bookkeeping(struct kp_inquiry *inquiry)
{
    struct kp_wording lists = {"spends", "launch"};
    uint32_t before = KP_NONE;
    KP_EACH_CALL (index, inquiry->window) {
        if (keeps_books(inquiry, index)) {
            uint32_t site = kp_site_of(inquiry, index);
            lists.advice = kp_framework_at(inquiry, index)->bookkeeping.text;
            if (before != KP_NONE && kp_site_of(inquiry, before) == site &&
                !keeps_books(inquiry, before))
                kp_suspect(inquiry, before, site, &lists);
            kp_suspect(inquiry, index, site, &lists);
        }
        before = kp_call_at(inquiry, index)->category == KP_LAUNCH ? index : before;
    }
    size_t first = inquiry->findings->count;
    kp_judge_lines(inquiry, kp_remove_statement);
    for (size_t i = first; i < inquiry->findings->count; i++) {
        struct kp_finding *finding = &inquiry->findings->items[i];
        finding->summary = kp_format(inquiry->pool, "%.*s on preparing other kernels.",
                                     (int)strlen(finding->summary) - 1, finding->summary);
    }
}

static void find(struct kp_inquiry *inquiry)
{
    if (inquiry->untraced)
        judge_bookkeeping(inquiry);
    if (inquiry->verdict != KP_GPU_BOUND)
        return;
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(numbers);
    const struct kp_timeline *timeline = inquiry->timeline;
    KP_ARRAY(struct kernel) kernels = {0};
    for (size_t i = 1; i < timeline->shapes.count; i++) {
        const struct kp_shape *shape = &timeline->shapes.items[i];
        if (!inquiry->ledger->kernel_by_shape[i] || !shape->name || kp_is_communication(shape))
            continue;
        struct kernel *kernel =
            KP_AT_IN(&scratch, kernels, kp_map_number(&numbers, (uintptr_t)shape->name) - 1);
        kernel->symbol = shape->name;
        kernel->critical += inquiry->ledger->kernel_by_shape[i];
    }
    KP_SORT(kernels, compare_kernels);
    int64_t total = KP_MAX(inquiry->window->duration - inquiry->ledger->ns[KP_ACCOUNT_PROBE], 1);
    for (size_t i = 0; i < KP_MIN(kernels.count, MOST_KERNELS); i++)
        if (kernels.items[i].critical * LEAST_SHARE_DIVISOR >= total)
            add_finding(inquiry, &kernels.items[i], total);
}

const struct kp_rule kp_hot_kernel_rule = {"hot-kernel", KP_NO_OVERHEAD, 0, find};
