#include "analyzer/render/results/results.h"

#include "analyzer/render/compare/phrases.h"

#include <math.h>

void kp_put_versions(struct kp_document *document, const char *label, const struct kp_side *side)
{
    KP_SCRATCH(scratch);
    const char *text = side->driver ? kp_format(&scratch, "driver for %s", side->driver) : NULL;
    if (side->python)
        text =
            kp_format(&scratch, "Python %s%s%s", side->python, text ? ", " : "", text ? text : "");
    if (text)
        kp_put_block(document, KP_BLOCK_FACT, label, text);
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

#define WRITER(medium, result)                                                       \
    static void medium##_##result(FILE *out, const struct kp_##result *(result))     \
    {                                                                                \
        struct kp_document document = {&kp_##medium, out, KP_RESULT_SHEET};          \
        kp_begin_document(&document, "kprobe " #result);                             \
        kp_put_##result(&document, result);                                          \
        kp_put_block(&document, KP_BLOCK_FACT, "Reported by", "kprobe " KP_VERSION); \
        kp_end_document(&document);                                                  \
    }

#define FORMAT(medium)                                                                   \
    WRITER(medium, comparison)                                                           \
    WRITER(medium, league)                                                               \
    WRITER(medium, sweep)                                                                \
    const struct kp_result_format kp_##medium##_results = {#medium, medium##_comparison, \
                                                           medium##_league, medium##_sweep}

FORMAT(html);
FORMAT(markdown);
FORMAT(csv);
