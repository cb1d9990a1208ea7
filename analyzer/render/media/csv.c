/* One table, with a header and raw values. What is unknown is an empty field. */
#include "analyzer/render/document.h"

#include "analyzer/util/text.h"

#include <math.h>
#include <string.h>

static void put_text(FILE *out, const char *text)
{
    KP_SCRATCH(scratch);
    text = kp_printable(&scratch, text);
    /* A spreadsheet would run these as formulas, quoted or not. */
    char first = text[strspn(text, " ")];
    bool formula = first && strchr("=+-@", first), quoted = formula || strpbrk(text, ",;\"");
    fputs(formula ? "\"'" : quoted ? "\"" : "", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(quoted ? "\"" : "", out);
}

static void put_cell(FILE *out, const struct kp_column *column, const struct kp_cell *cell)
{
    bool whole = column->kind == KP_CELL_TIME || column->kind == KP_CELL_CHANGE ||
                 cell->number == floor(cell->number);
    if (!kp_is_numeric(column) && cell->text)
        put_text(out, cell->text);
    else if (!isnan(cell->number))
        fprintf(out, whole ? "%.0f" : "%.6g", cell->number);
}

/* The header, if `cells` is NULL. */
static void put_row(const struct kp_document *document, const struct kp_sheet *sheet,
                    const struct kp_cell *cells)
{
    if (document->trace)
        put_text(document->page.out, cells ? document->trace : "trace");
    const char *separator = document->trace ? "," : "";
    KP_EACH_COLUMN (column, sheet) {
        if (!column->key)
            continue;
        fputs(separator, document->page.out);
        separator = ",";
        if (cells)
            put_cell(document->page.out, column, &cells[column - sheet->columns]);
        else
            fputs(column->key, document->page.out);
    }
    fputc('\n', document->page.out);
}

static size_t put_sheet(struct kp_document *document, const struct kp_sheet *sheet)
{
    if (!sheet->name || strcmp(sheet->name, document->table) != 0)
        return sheet->rows.count;
    if (!document->has_header)
        put_row(document, sheet, NULL);
    document->has_header = true;
    KP_EACH (row, sheet->rows)
        put_row(document, sheet, row->cells);
    return sheet->rows.count;
}

/* A table has no place for doubts about it, and they must not be lost. */
static void put_block(struct kp_document *document, enum kp_block kind, const char *lead,
                      const char *text)
{
    KP_SCRATCH(scratch);
    (void)lead;
    if (kind == KP_BLOCK_WARNING)
        fprintf(stderr, "kprobe: %s: %s\n",
                kp_printable(&scratch, document->trace ? document->trace : "warning"),
                kp_printable(&scratch, text));
}

const struct kp_medium kp_csv = {
    .for_programs = true, .most_rows = SIZE_MAX, .block = put_block, .sheet = put_sheet};
