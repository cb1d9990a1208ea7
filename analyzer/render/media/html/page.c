/* One offline page. Its text, bars and tables are plain HTML; scripts draw the other charts.
 *
 * Every part has a budget in bytes, so that a process takes under 1.8 MB and the page under 2 MB.
 */
#include "analyzer/render/media/html/assets.h"
#include "analyzer/render/media/html/charts.h"
#include "analyzer/render/media/html/markup.h"
#include "analyzer/render/media/html/sweep_svg.h"
#include "analyzer/util/text.h"

#include <inttypes.h>
#include <math.h>

enum {
    LONGEST_LEAD = 200,
    LONGEST_TEXT = 1000,
    LONGEST_NAME = 300,
    SHEET_BYTES = 120000,
    LISTING_BYTES = 70000, /* for a sheet that cannot be sorted; a process has several */
    NAMED_PERCENT = 9      /* of a bar: a shorter segment has no room for its name */
};

static void begin(struct kp_document *document, const char *title)
{
    fputs("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
          "'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>",
          document->page.out);
    kp_html_text(document->page.out, title, LONGEST_LEAD);
    fprintf(document->page.out, "</title>\n<style>\n%s</style>\n<main>\n", KP_PAGE_CSS);
}

static void end(struct kp_document *document)
{
    fprintf(document->page.out, "</main>\n<script>\n%s%s%s%sstart();\n</script>\n</html>\n",
            KP_PAGE_JS, KP_CHARTS_JS, KP_FLAME_JS, KP_TIMELINE_JS);
}

static void put_block(struct kp_document *document, enum kp_block kind, const char *lead,
                      const char *text)
{
    /* What comes before the lead, after it, and after the text. */
    static const char *const tags[][3] = {
        [KP_BLOCK_TITLE] = {"<header><h1>", "</h1><p>", "</p></header>"},
        [KP_BLOCK_VERDICT] = {"<p class=\"verdict\"><b>", "</b> <span>", "</span></p>"},
        [KP_BLOCK_FINDING] = {"<p class=\"finding\"><b>", "</b> <span>", "</span></p>"},
        [KP_BLOCK_QUOTE] = {"<p class=\"evidence\"><b>line ", "</b> <code>", "</code></p>"},
        [KP_BLOCK_VIA] = {"<p class=\"evidence\"><b>", "</b> <code>", "</code></p>"},
        [KP_BLOCK_WARNING] = {"<p class=\"warning\"><b>Warning", "</b> <span>", "</span></p>"},
        [KP_BLOCK_ASIDE] = {"<p class=\"aside\"><b>", "</b> ", "</p>"},
        [KP_BLOCK_REMARK] = {"<p class=\"aside\"><b>", "</b> ", "</p>"},
        [KP_BLOCK_SECTION] = {"<h2>", "</h2><p class=\"caption\">", "</p>"},
        [KP_BLOCK_FACT] = {"<p class=\"fact\"><b>", "</b> <span>", "</span></p>"},
        [KP_BLOCK_FOLD] = {"<details><summary><b>", "</b> ", "</summary>"},
        [KP_BLOCK_UNFOLD] = {"</details>", "", ""},
    };
    FILE *out = document->page.out;
    fputs(tags[kind][0], out);
    kp_html_text(out, lead, LONGEST_LEAD);
    fputs(tags[kind][1], out);
    kp_html_text(out, text, LONGEST_TEXT);
    fprintf(out, "%s\n", tags[kind][2]);
}

static void put_links(struct kp_document *document, uint64_t place)
{
    fprintf(document->page.out, "<p class=\"evidence\" data-place=%" PRIx64 "></p>\n", place);
}

static const char *class_of(const struct kp_column *column)
{
    if (column->kind == KP_CELL_CODE)
        return " class=code";
    return kp_is_numeric(column) ? " class=n" : column->kind == KP_CELL_NAME ? " class=name" : "";
}

static void put_cell(FILE *out, const struct kp_sheet *sheet, const struct kp_column *column,
                     const struct kp_cell *cell)
{
    const char *text = kp_cell_text(sheet->pool, column, cell);
    fprintf(out, "<td%s", class_of(column));
    if (!isnan(cell->number) && *text)
        fprintf(out, " data-v=%.9g", cell->number);
    if (cell->detail) {
        fputs(" title=\"", out);
        kp_html_text(out, cell->detail, LONGEST_TEXT);
        fputc('"', out);
    }
    fputc('>', out);
    if (column->kind == KP_CELL_ACCOUNT)
        fprintf(out, "<i class=\"swatch %s\"></i>", text);
    kp_html_text(out, text, LONGEST_NAME);
    if (column->kind == KP_CELL_CODE) /* or the newline before the next row would be its text */
        fputs("</td>", out);
}

static size_t put_sheet(struct kp_document *document, const struct kp_sheet *sheet)
{
    FILE *out = document->page.out;
    long limit = ftell(out) + (sheet->ordered ? LISTING_BYTES : SHEET_BYTES);
    fprintf(out, "<div class=\"sheet\" data-name=\"%s\"><table><thead><tr>",
            sheet->name ? sheet->name : "");
    KP_EACH_COLUMN (column, sheet)
        if (column->heading) {
            fprintf(out, "<th%s>%s", class_of(column), sheet->ordered ? "" : "<button>");
            kp_html_text(out, column->heading, LONGEST_LEAD);
            fputs(sheet->ordered ? "" : "</button>", out);
        }
    fputs("<tbody>", out);
    size_t shown = 0;
    for (; shown < sheet->rows.count && ftell(out) < limit; shown++) {
        if (sheet->rows.items[shown].place)
            fprintf(out, "\n<tr data-place=%" PRIx64 ">", sheet->rows.items[shown].place);
        else
            fputs("\n<tr>", out);
        KP_EACH_COLUMN (column, sheet)
            if (column->heading)
                put_cell(out, sheet, column,
                         &sheet->rows.items[shown].cells[column - sheet->columns]);
    }
    fputs("</table></div>\n", out);
    return shown;
}

static void put_segment(FILE *out, const struct kp_segment *segment, double scale)
{
    KP_SCRATCH(scratch);
    const char *name = segment->account ? segment->account : "total";
    fprintf(out, "<i class=\"%s%s\" style=\"left:%.3f%%;width:%.3f%%\" title=\"%s %s\">%s</i>",
            name, segment->saves ? " saves" : "", scale * (double)segment->start,
            scale * (double)segment->length, name, kp_duration(&scratch, segment->length),
            segment->account && scale * (double)segment->length >= NAMED_PERCENT ? name : "");
}

static void put_bars(struct kp_document *document, const struct kp_bar *bars, size_t count)
{
    FILE *out = document->page.out;
    int64_t longest = 1;
    for (const struct kp_bar *bar = bars; bar < bars + count; bar++)
        for (size_t i = 0; i < bar->count; i++)
            longest = KP_MAX(longest, bar->segments[i].start + bar->segments[i].length);
    fprintf(out, "<figure class=\"bars%s\">\n", count && bars->label ? " labelled" : "");
    for (const struct kp_bar *bar = bars; bar < bars + count; bar++) {
        if (bar->label) {
            fputs("<b>", out);
            kp_html_text(out, bar->label, LONGEST_LEAD);
            fputs("</b>", out);
        }
        fputs("<div>", out);
        for (size_t i = 0; i < bar->count; i++)
            put_segment(out, &bar->segments[i], 100 / (double)longest);
        fputs("</div>", out);
        if (bar->label)
            fprintf(out, "<span>%s</span>\n", bar->value);
    }
    fputs("</figure>\n", out);
}

static void put_plot(struct kp_document *document, const struct kp_sweep *sweep)
{
    fputs("<figure class=\"plot\">", document->page.out);
    kp_sweep_svg(document->page.out, sweep);
    fputs("</figure>\n", document->page.out);
}

const struct kp_medium kp_html = {
    .most_rows = 1024,
    .most_findings = 12,
    .most_warnings = 12,
    .most_processes = 16,
    .most_bytes = 1400000,
    .begin = begin,
    .end = end,
    .block = put_block,
    .sheet = put_sheet,
    .bars = put_bars,
    .links = put_links,
    .flame = kp_put_flame,
    .charts = kp_put_charts,
    .plot = put_plot,
};
