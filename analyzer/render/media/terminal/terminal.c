/* Plain text as wide as the page, with the answer on the first screen. */
#include "analyzer/render/document.h"
#include "analyzer/render/media/terminal/table.h"
#include "analyzer/util/text.h"

#include <ctype.h>

enum {
    INDENT = 2,
    GAIN_COLUMNS = 6,
    FINDING_INDENT = INDENT + GAIN_COLUMNS + 4
};

static void put_title(struct kp_page *page, const char *lead, const char *text,
                      struct kp_pool *pool)
{
    const char *joined = *text ? kp_format(pool, "%s · %s", lead, text) : lead;
    bool fits = kp_columns(kp_printable(pool, joined)) <= page->columns;
    kp_print_paragraph(page, "", fits ? joined : lead);
    if (!fits && *text)
        kp_print_paragraph(page, "", text);
}

static void put_verdict(struct kp_page *page, char *name, const char *text)
{
    for (char *at = name; *at; at++)
        *at = (char)toupper(*at);
    kp_write(page, KP_TONE_STRONG, name);
    kp_print_paragraph(page, *name ? "  " : "", text);
}

static void put_finding(struct kp_document *document, const char *gain, const char *text,
                        struct kp_pool *pool)
{
    struct kp_page *page = &document->page;
    kp_move_to(page, INDENT);
    if (*gain) {
        kp_write(page, KP_TONE_PLAIN, kp_format(pool, "%zu. ", document->findings));
        int end = page->at + GAIN_COLUMNS;
        kp_write(page, KP_TONE_GAIN, gain);
        kp_move_to(page, end);
    }
    kp_print_paragraph(page, *gain ? " " : "", text);
}

/* Under the finding's text, and cut to one line. */
static void put_evidence(struct kp_page *page, const char *lead, const char *text)
{
    kp_move_to(page, 5 * FINDING_INDENT > 2 * page->columns ? 2 * INDENT : FINDING_INDENT);
    kp_write(page, KP_TONE_CHART, lead);
    page->owed++;
    kp_write(page, KP_TONE_PLAIN, text);
    kp_end_line(page);
}

/* Facts line up, unless their labels would take much of the line. */
static void put_fact(struct kp_document *document, const char *label, const char *text,
                     struct kp_pool *pool)
{
    struct kp_page *page = &document->page;
    int padding = document->widest_label - kp_columns(kp_printable(pool, label));
    kp_move_to(page, document->has_sections ? INDENT : 0);
    kp_print_paragraph(page,
                       3 * document->widest_label < page->columns
                           ? kp_format(pool, "%s%*s  ", label, padding, "")
                           : kp_format(pool, "%s: ", label),
                       text);
}

static void put_block(struct kp_document *document, enum kp_block kind, const char *lead,
                      const char *text)
{
    KP_SCRATCH(scratch);
    struct kp_page *page = &document->page;
    bool continues = kind == KP_BLOCK_ASIDE || kind == KP_BLOCK_FACT ||
                     kind == document->previous ||
                     (kp_is_of_finding(kind) && kp_is_of_finding(document->previous));
    if (document->previous && !continues)
        kp_end_line(page);
    switch (kind) {
    case KP_BLOCK_TITLE:
        put_title(page, lead, text, &scratch);
        break;
    case KP_BLOCK_VERDICT:
        put_verdict(page, kp_format(&scratch, "%s", lead), text);
        break;
    case KP_BLOCK_FINDING:
        put_finding(document, lead, text, &scratch);
        break;
    case KP_BLOCK_QUOTE:
        put_evidence(page, kp_format(&scratch, "%s │", lead), text);
        break;
    case KP_BLOCK_VIA:
        put_evidence(page, lead, text);
        break;
    case KP_BLOCK_WARNING:
        kp_write(page, KP_TONE_CAUTION, "Warning:");
        kp_print_paragraph(page, " ", text);
        break;
    case KP_BLOCK_SECTION:
        kp_print_paragraph(page, "", lead);
        break;
    case KP_BLOCK_FACT:
        put_fact(document, lead, text, &scratch);
        break;
    default:
        kp_move_to(page, kind == KP_BLOCK_ASIDE ? INDENT : 0);
        kp_print_paragraph(page, *lead ? kp_format(&scratch, "%s: ", lead) : "", text);
    }
}

static size_t put_sheet(struct kp_document *document, const struct kp_sheet *sheet)
{
    if (document->previous != KP_BLOCK_SECTION)
        kp_end_line(&document->page);
    kp_print_table(&document->page, sheet);
    return sheet->rows.count;
}

const struct kp_medium kp_text = {
    .brief = true,
    .most_rows = 10,
    .most_findings = 5,
    .most_warnings = SIZE_MAX,
    .most_processes = SIZE_MAX,
    .most_bytes = SIZE_MAX,
    .block = put_block,
    .sheet = put_sheet,
};
