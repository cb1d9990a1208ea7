#include "analyzer/render/document.h"

#include "analyzer/util/text.h"

#include <math.h>
#include <string.h>

enum {
    COMMAND_COLUMNS = 44 /* a title has to hold the device and the step too */
};

void kp_begin_document(struct kp_document *document, const char *title)
{
    if (document->medium->begin)
        document->medium->begin(document, title);
}

void kp_end_document(struct kp_document *document)
{
    if (document->medium->end)
        document->medium->end(document);
}

void kp_put_block(struct kp_document *document, enum kp_block kind, const char *lead,
                  const char *text)
{
    if (!kp_is_of_finding(document->previous))
        document->findings = 0;
    document->findings += kind == KP_BLOCK_FINDING && lead;
    document->has_sections |= kind == KP_BLOCK_SECTION;
    document->medium->block(document, kind, lead ? lead : "", text ? text : "");
    document->previous = kind;
}

void kp_put_detail(struct kp_document *document, enum kp_block kind, const char *lead,
                   const char *text)
{
    if (!document->medium->brief)
        kp_put_block(document, kind, lead, text);
}

void kp_put_facts(struct kp_document *document, const char *heading, const struct kp_fact *facts,
                  size_t count)
{
    KP_SCRATCH(scratch);
    document->widest_label = 0;
    for (size_t i = 0; i < count; i++)
        if (facts[i].value)
            document->widest_label =
                KP_MAX(document->widest_label, kp_columns(kp_printable(&scratch, facts[i].label)));
    if (heading && document->widest_label)
        kp_put_block(document, KP_BLOCK_SECTION, heading, NULL);
    for (size_t i = 0; i < count; i++)
        if (facts[i].value)
            kp_put_block(document, KP_BLOCK_FACT, facts[i].label, facts[i].value);
}

void kp_put_bars(struct kp_document *document, const struct kp_bar *bars, size_t count)
{
    if (document->medium->bars)
        document->medium->bars(document, bars, count);
}

void kp_put_finding(struct kp_document *document, double speedup, const char *text)
{
    KP_SCRATCH(scratch);
    kp_put_block(document, KP_BLOCK_FINDING, isnan(speedup) ? "Look" : kp_times(&scratch, speedup),
                 text);
}

void kp_put_remainder(struct kp_document *document, size_t count, size_t shown)
{
    KP_SCRATCH(scratch);
    if (shown < count)
        kp_put_block(document, KP_BLOCK_ASIDE, NULL,
                     kp_format(&scratch, "and %s more in --format json",
                               kp_number(&scratch, count - shown)));
}

void kp_put_sheet(struct kp_document *document, struct kp_sheet *sheet)
{
    bool for_people = false;
    KP_EACH_COLUMN (column, sheet)
        for_people |= column->heading != NULL;
    if (document->medium->for_programs || (for_people && sheet->rows.count)) {
        size_t shown = document->medium->sheet(document, sheet);
        document->previous = KP_BLOCK_SHEET;
        kp_put_remainder(document, sheet->rows.count + sheet->left_out, shown);
    }
    free(sheet->rows.items);
    memset(&sheet->rows, 0, sizeof sheet->rows);
}

void kp_put_section(struct kp_document *document, const char *heading, const char *caption,
                    struct kp_sheet sheet)
{
    if (sheet.rows.count)
        kp_put_block(document, KP_BLOCK_SECTION, heading, caption);
    kp_put_sheet(document, &sheet);
}

const char *kp_short_command(struct kp_pool *pool, const char *command)
{
    return kp_clip(pool, kp_printable(pool, command), COMMAND_COLUMNS);
}

void kp_add_segment(struct kp_bar *bar, const char *account, int64_t length)
{
    const struct kp_segment *last = bar->count ? &bar->segments[bar->count - 1] : NULL;
    if (length > 0)
        bar->segments[bar->count++] =
            (struct kp_segment){account, last ? last->start + last->length : 0, length};
}

struct kp_bar kp_stack_accounts(const int64_t ns[KP_ACCOUNT_COUNT])
{
    struct kp_bar bar = {0};
    for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
        if (account != KP_ACCOUNT_PROBE)
            kp_add_segment(&bar, kp_account_descriptions[account].name, ns[account]);
    return bar;
}

const char *kp_presentable(struct kp_pool *pool, const char *text, size_t most_bytes)
{
    const char *printable = kp_printable(pool, text);
    if (strlen(printable) <= most_bytes)
        return printable;
    while ((printable[most_bytes] & 0xc0) == 0x80) /* inside a character */
        most_bytes--;
    return kp_format(pool, "%.*s…", (int)most_bytes, printable);
}
