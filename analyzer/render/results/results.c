#include "analyzer/render/results/results.h"

#include "analyzer/render/compare/phrases.h"
#include "analyzer/render/json/json.h"
#include "analyzer/render/results/sides.h"

#include <math.h>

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
    return (struct kp_tally_cells){
        {kp_tally_amount(pool, tally), kp_count_of(tally)},
        {kp_tally_time(pool, tally), tally ? tally->ns : 0},
        kp_text_cell(kp_tally_shape(pool, tally)),
        {kp_tally_registers(pool, tally),
         tally && tally->shape.registers ? (double)tally->shape.registers : NAN},
    };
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
WRITER(sweep)
