/* A table gives way to a narrow page in this order: its extra columns go; its bars shrink, its
 * names are cut and its prose is wrapped; its empty columns go; and it is split into bands, one
 * below the other, which each repeat the columns that name the rows.
 */
#include "analyzer/render/media/terminal/table.h"

#include "analyzer/util/text.h"

#include <math.h>
#include <string.h>

enum {
    GUTTER = 2,
    FULL_BAR = 24, /* the columns for a share of 1 */
    SHORTEST_BAR = 6,
    USUAL_CODE = 42,    /* a few longer lines are no reason to leave a column out */
    SHORTEST_NAME = 16, /* that still tells rows apart */
    LONGEST_LABEL = 24  /* or heading; a page over four times as wide allows more */
};

/* A column on the page. */
struct slot {
    const struct kp_column *column;
    const char **texts; /* printable: the heading, then each row's */
    int wanted, least, width;
    int band;
    bool empty, hidden;
};

struct table {
    struct kp_page *page;
    const struct kp_sheet *sheet;
    KP_ARRAY(struct slot) slots;
};

static const struct kp_cell *cell_at(const struct kp_sheet *sheet, const struct kp_column *column,
                                     size_t row)
{
    return &sheet->rows.items[row].cells[column - sheet->columns];
}

static bool names_rows(const struct slot *slot)
{
    return slot->column->role == KP_LABEL || slot->column->role == KP_LONG_NAME;
}

static bool is_in(const struct slot *slot, int band)
{
    return !slot->hidden && (slot->band == band || names_rows(slot));
}

/* In eighths of a column. Any share that is given shows. */
static int bar_length(double share)
{
    return isnan(share) ? 0 : (int)fmax(round(fmin(share, 1) * FULL_BAR * 8), 1);
}

static const char *draw_bar(struct kp_pool *pool, int length)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const char *text = eighths[length % 8];
    for (; length >= 8; length -= 8)
        text = kp_format(pool, "█%s", text);
    return text;
}

static void add_slot(struct table *table, const struct kp_column *column)
{
    const struct kp_sheet *sheet = table->sheet;
    struct kp_pool *pool = sheet->pool;
    int page = table->page->columns, longest_label = KP_MAX(LONGEST_LABEL, page / 4);
    struct slot slot = {column, KP_NEW(pool, const char *, sheet->rows.count + 1), .empty = true};
    const char *heading = column->heading && !sheet->obvious ? column->heading : "";
    slot.texts[0] = kp_clip(pool, kp_printable(pool, heading), longest_label);
    slot.wanted = kp_columns(slot.texts[0]);
    for (size_t row = 0; row < sheet->rows.count; row++) {
        const struct kp_cell *cell = cell_at(sheet, column, row);
        const char *text = column->kind == KP_CELL_BAR
                               ? draw_bar(pool, bar_length(cell->number))
                               : kp_printable(pool, kp_cell_text(pool, column, cell));
        slot.texts[row + 1] = text;
        slot.wanted = KP_MAX(slot.wanted, kp_columns(text));
        slot.empty &= !*text || !strcmp(text, "-");
    }
    if (column->role == KP_LABEL)
        slot.wanted = KP_MIN(slot.wanted, longest_label);
    int enough = column->kind == KP_CELL_BAR                     ? SHORTEST_BAR
                 : names_rows(&slot) || column->role == KP_PROSE ? KP_MIN(SHORTEST_NAME, page / 3)
                                                                 : page / 2;
    slot.least = KP_MIN(slot.wanted, enough);
    KP_PUSH(table->slots, slot);
}

/* Gives each column its band, with at most `room` for those of one band that are its own. A bar
 * stays beside its figure. Returns the number of bands. */
static int split(struct table *table, int room)
{
    int band = 0, used = 0;
    KP_EACH (slot, table->slots) {
        if (slot->hidden || names_rows(slot))
            continue;
        if (used && slot->column->kind != KP_CELL_BAR && used + GUTTER + slot->least > room)
            band++, used = 0;
        used += GUTTER + slot->least;
        slot->band = band;
    }
    return band + 1;
}

/* Returns the number of bands. */
static int lay_out(struct table *table)
{
    int room = table->page->columns, wanted = 0;
    KP_EACH (slot, table->slots) {
        wanted += GUTTER + (slot->column->kind == KP_CELL_CODE ? KP_MIN(slot->wanted, USUAL_CODE)
                                                               : slot->wanted);
        room -= names_rows(slot) ? GUTTER + slot->least : 0;
    }
    KP_EACH (slot, table->slots)
        slot->hidden = slot->column->role == KP_EXTRA && wanted > table->page->columns;
    if (split(table, room) == 1)
        return 1;
    KP_EACH (slot, table->slots)
        slot->hidden |= slot->empty && !names_rows(slot);
    /* Even bands leave the most room for names. */
    int bands = split(table, room);
    while (room > 0 && split(table, room - 1) == bands)
        room--;
    return split(table, room);
}

/* Words have the first claim on what is left over, and bars the last. */
static void share_out(struct table *table, int band)
{
    int spare = table->page->columns;
    KP_EACH (slot, table->slots)
        spare -= is_in(slot, band) ? GUTTER + slot->least : 0;
    for (int bars = 0; bars <= 1; bars++)
        KP_EACH (slot, table->slots)
            if (is_in(slot, band) && (slot->column->kind == KP_CELL_BAR) == bars) {
                slot->width =
                    KP_MIN(slot->wanted, KP_MAX(slot->least + spare, bars ? 0 : slot->least));
                spare -= slot->width - slot->least;
            }
}

/* Keeps the number in "file:line", and the start of both names in "one / other". */
static const char *shorten(struct kp_pool *pool, const char *text, int width)
{
    if (kp_columns(text) <= width)
        return text;
    const char *kept = strstr(text, " / "), *colon = strchr(text, ':');
    int digits = colon ? (int)strspn(colon + 1, "0123456789") : 0;
    const char *head = kp_format(pool, "%.*s", (int)((kept ?: colon ?: text) - text), text);
    if (kept)
        kept = kp_clip(pool, kept, KP_MAX(width / 2 + 1, width - kp_columns(head)));
    else if (digits && kp_columns(head) + 1 + digits >= width)
        kept = kp_format(pool, ":%.*s", digits, colon + 1);
    if (!kept || kp_columns(kept) >= width)
        return kp_clip(pool, text, width);
    return kp_format(pool, "%s%s", kp_clip(pool, head, width - kp_columns(kept)), kept);
}

/* Line 0 has the headings. */
static void print_line(const struct table *table, int band, size_t line)
{
    struct kp_page *page = table->page;
    struct kp_pool *pool = table->sheet->pool;
    int left = GUTTER;
    KP_EACH (slot, table->slots) {
        if (!is_in(slot, band))
            continue;
        const char *text = slot->texts[line];
        const struct kp_cell *cell = line ? cell_at(table->sheet, slot->column, line - 1) : NULL;
        kp_move_to(page, left);
        if (slot->column->role == KP_PROSE) {
            kp_wrap(page, left, text);
            return;
        }
        if (cell && *text && slot->column->kind == KP_CELL_BAR) {
            int length = bar_length(cell->number) * slot->width / slot->wanted;
            kp_write(page, KP_TONE_CHART, draw_bar(pool, KP_MAX(length, slot->width > 0)));
        } else {
            text = slot->column->kind == KP_CELL_CODE ? kp_clip(pool, text, slot->width)
                                                      : shorten(pool, text, slot->width);
            if (kp_is_numeric(slot->column))
                kp_move_to(page, left + slot->width - kp_columns(text));
            kp_write(page, cell ? cell->tone : KP_TONE_PLAIN, text);
        }
        left += slot->width + GUTTER;
    }
    kp_end_line(page);
}

void kp_print_table(struct kp_page *page, const struct kp_sheet *sheet)
{
    struct table table = {page, sheet};
    for (int last = 0; last <= 1; last++)
        KP_EACH_COLUMN (column, sheet)
            if ((column->heading || column->kind == KP_CELL_BAR) &&
                (column->role == KP_LONG_NAME) == last)
                add_slot(&table, column);
    for (int band = 0, bands = lay_out(&table); band < bands; band++) {
        if (band)
            kp_end_line(page);
        share_out(&table, band);
        for (size_t line = sheet->obvious; line <= sheet->rows.count; line++)
            print_line(&table, band, line);
    }
    free(table.slots.items);
}
