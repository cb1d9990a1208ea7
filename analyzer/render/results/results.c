#include "analyzer/render/results/results.h"

#include "analyzer/render/json/json.h"
#include "analyzer/render/results/process_sheets.h"
#include "analyzer/render/results/sides.h"
#include "analyzer/util/text.h"

#include <math.h>

/* Shares of the gap: one that is worth naming, and one that changes how the others read. */
static const double notable_cause = 0.05, weighty_cause = 0.1;

/* Shares over 100% read badly, so where the sides pull apart they are given as times. */
static const char *describe_shares(struct kp_pool *pool, const struct kp_difference *difference)
{
    static const char *const places[] = {"on the host", "in kernels", "in copies", "unattributed"};
    double shares[KP_COUNT(places)] = {[KP_CAUSE_MIXED] = 1};
    bool opposed = false;
    for (enum kp_cause cause = 0; cause < KP_CAUSE_MIXED; cause++) {
        shares[KP_CAUSE_MIXED] -= shares[cause] = difference->shares[cause];
        opposed |= shares[cause] <= -weighty_cause;
    }
    if (difference->cause < KP_CAUSE_MIXED && !opposed) {
        double share = shares[difference->cause];
        return kp_format(pool, "%s of it %s",
                         share >= 1 - KP_NOTABLE_SHARE ? "all"
                                                       : kp_format(pool, "%.0f%%", 100 * share),
                         places[difference->cause]);
    }
    const char *text = "";
    for (size_t i = 0; i < KP_COUNT(places); i++)
        if (fabs(shares[i]) >= notable_cause)
            text = kp_format(
                pool, "%s%s%s %s", text, *text ? ", " : "",
                opposed
                    ? kp_signed_duration(pool, llround(shares[i] * (double)difference->gap.step_ns))
                    : kp_format(pool, "%.0f%%", 100 * shares[i]),
                places[i]);
    return text;
}

const char *kp_describe_cause(struct kp_pool *pool, const struct kp_difference *difference)
{
    const char *text = describe_shares(pool, difference);
    double exposed = difference->exposed_ns;
    if (fabs(exposed) < weighty_cause * (double)llabs(difference->gap.step_ns))
        return text;
    return kp_format(pool, "%s (the host %s %s of kernel time)", text,
                     exposed > 0 ? "no longer overlaps" : "overlaps another",
                     kp_duration(pool, llround(fabs(exposed))));
}

void kp_put_versions(struct kp_document *document, const char *label, const struct kp_side *side)
{
    KP_SCRATCH(scratch);
    const char *text = side->driver ? kp_format(&scratch, "driver for %s", side->driver) : NULL;
    if (side->python)
        text =
            kp_format(&scratch, "Python %s%s%s", side->python, text ? ", " : "", text ? text : "");
    if (text)
        kp_put_detail(document, KP_BLOCK_FACT, label, text);
}

void kp_put_absence(struct kp_document *document, enum kp_outcome outcome, const char *subject,
                    const char *reason)
{
    KP_SCRATCH(scratch);
    kp_put_block(
        document, KP_BLOCK_REMARK,
        kp_format(&scratch, "%s %s", outcome == KP_SKIPPED ? "Skipped" : "Failed", subject),
        reason);
}

struct kp_tally_cells kp_tally_cells(struct kp_pool *pool, const struct kp_tally *tally)
{
    if (!tally)
        return (struct kp_tally_cells){{"-", 0}, {"-", 0}, {"-", NAN}, {"-", NAN}};
    const char *count = kp_rate(pool, tally->count);
    if (tally->bytes > 0)
        count = kp_format(pool, "%s (%s)", count, kp_bytes(pool, tally->bytes));
    return (struct kp_tally_cells){
        {count, tally->count},
        kp_real_cell(tally->ns),
        kp_shape_cell(pool, &tally->shape, false),
        kp_real_cell(tally->shape.registers ? (double)tally->shape.registers : NAN)};
}

#define WRITER(result)                                                                  \
    void kp_write_##result(const struct kp_page *page, const char *format,              \
                           const struct kp_##result *(result))                          \
    {                                                                                   \
        struct kp_document document = {kp_find_medium(format), *page, KP_RESULT_SHEET}; \
        if (!document.medium) {                                                         \
            kp_##result##_json(page->out, result);                                      \
            return;                                                                     \
        }                                                                               \
        kp_begin_document(&document, "kprobe " #result);                                \
        kp_put_##result(&document, result);                                             \
        kp_put_detail(&document, KP_BLOCK_FACT, "Reported by", "kprobe " KP_VERSION);   \
        kp_end_document(&document);                                                     \
    }

WRITER(comparison)
WRITER(league)
WRITER(native)
WRITER(sweep)
