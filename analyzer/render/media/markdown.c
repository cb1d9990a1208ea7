/* GitHub's markdown, short enough for a comment on an issue. */
#include "analyzer/render/document.h"

#include <string.h>

enum {
    LONGEST_NAME = 80,
    LONGEST_CODE = 200,
    LONGEST_TEXT = 1000
};

static void put_code(FILE *out, const char *text, bool in_table)
{
    size_t ticks = 0;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        ticks = KP_MAX(ticks, strspn(at, "`"));
    for (size_t i = 0; i <= ticks; i++)
        fputc('`', out);
    fputs(ticks ? " " : "", out);
    for (; *text; text++) {
        /* A bar ends a cell even inside code, and readers disagree on one after a backslash. */
        if (in_table && *text == '|')
            fputs("\\|", out);
        else if (in_table && *text == '\\' && text[1] == '|')
            fputs("\\x5c", out);
        else
            fputc(*text, out);
    }
    fputs(ticks ? " " : "", out);
    for (size_t i = 0; i <= ticks; i++)
        fputc('`', out);
}

/* A word that could be markup, a link or a mention goes in as code, where it is none of them. */
static void put_prose(FILE *out, const char *text, bool in_table)
{
    KP_SCRATCH(scratch);
    char *rest = kp_format(&scratch, "%s", kp_presentable(&scratch, text, LONGEST_TEXT));
    for (char *word; (word = strsep(&rest, " "));) {
        size_t size = strlen(word);
        size -= size > 1 && strchr(".,;:", word[size - 1]);
        if (strpbrk(word, "\\`*_[]<>|&~#$@") || strstr(word, "://") || strstr(word, "www.")) {
            put_code(out, kp_format(&scratch, "%.*s", (int)size, word), in_table);
            word += size;
        }
        fprintf(out, "%s%s", word, rest ? " " : "");
    }
}

static void put_block(struct kp_document *document, enum kp_block kind, const char *lead,
                      const char *text)
{
    /* What comes before the lead, after it, and after the text. */
    static const char *const marks[][3] = {
        [KP_BLOCK_TITLE] = {"## ", "\n\n", "\n"},
        [KP_BLOCK_VERDICT] = {"**", "**: ", "\n"},
        [KP_BLOCK_FINDING] = {"1. **", "** ", "\n"},
        [KP_BLOCK_QUOTE] = {"   - line ", ": ", "\n"},
        [KP_BLOCK_VIA] = {"   - ", " ", "\n"},
        [KP_BLOCK_WARNING] = {"> **Warning:** ", "", "\n"},
        [KP_BLOCK_ASIDE] = {"", ": ", "\n"},
        [KP_BLOCK_REMARK] = {"", ": ", "\n"},
        [KP_BLOCK_SECTION] = {"### ", "\n\n", "\n"},
        [KP_BLOCK_FACT] = {"- ", ": ", "\n"},
        [KP_BLOCK_FOLD] = {"<details><summary>\n\n", ": ", "\n\n</summary>\n"},
        [KP_BLOCK_UNFOLD] = {"</details>", "", "\n"},
    };
    KP_SCRATCH(scratch);
    FILE *out = document->page.out;
    bool continues = (kp_is_of_finding(kind) && kp_is_of_finding(document->previous)) ||
                     (kind == KP_BLOCK_FACT && kind == document->previous);
    kind = (kind == KP_BLOCK_VERDICT || kind == KP_BLOCK_FINDING) && !*lead ? KP_BLOCK_ASIDE : kind;
    fprintf(out, "%s%s", continues || !document->previous ? "" : "\n", marks[kind][0]);
    put_prose(out, lead, false);
    fputs(*lead && *text ? marks[kind][1] : "", out);
    if (kind == KP_BLOCK_QUOTE || kind == KP_BLOCK_VIA)
        put_code(out, kp_presentable(&scratch, text, LONGEST_CODE), false);
    else
        put_prose(out, text, false);
    fputs(marks[kind][2], out);
}

static void put_row(FILE *out, const struct kp_sheet *sheet, const struct kp_cell *cells)
{
    KP_EACH_COLUMN (column, sheet) {
        if (!column->heading)
            continue;
        const char *text = kp_cell_text(sheet->pool, column, &cells[column - sheet->columns]);
        fputs("| ", out);
        if (column->kind == KP_CELL_NAME && *text) {
            put_code(out, kp_presentable(sheet->pool, text, LONGEST_NAME), true);
        } else if (column->kind == KP_CELL_CODE && *text) {
            for (; *text == ' '; text++) /* code would lose its indent */
                fputs("&nbsp;", out);
            put_code(out, kp_presentable(sheet->pool, text, LONGEST_CODE), true);
        } else {
            bool estimate = *text == '~';
            fputs(estimate ? "\\~" : "", out);
            put_prose(out, text + estimate, true);
        }
        fputc(' ', out);
    }
    fputs("|\n", out);
}

static size_t put_sheet(struct kp_document *document, const struct kp_sheet *sheet)
{
    FILE *out = document->page.out;
    fputc('\n', out);
    KP_EACH_COLUMN (column, sheet)
        if (column->heading) {
            fputs("| ", out);
            put_prose(out, column->heading, true);
            fputc(' ', out);
        }
    fputs("|\n", out);
    KP_EACH_COLUMN (column, sheet)
        if (column->heading)
            fputs(kp_is_numeric(column) ? "|--:" : "|---", out);
    fputs("|\n", out);
    KP_EACH (row, sheet->rows)
        put_row(out, sheet, row->cells);
    return sheet->rows.count;
}

const struct kp_medium kp_markdown = {
    .most_rows = 12,
    .most_findings = 5,
    .most_warnings = 12,
    .most_processes = 4,
    .most_bytes = 45000,
    .block = put_block,
    .sheet = put_sheet,
};
