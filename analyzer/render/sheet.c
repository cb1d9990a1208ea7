#include "analyzer/render/sheet.h"

#include "analyzer/util/spread.h"
#include "analyzer/util/text.h"

#include <assert.h>
#include <math.h>
#include <string.h>

void kp_add_sheet_row(struct kp_sheet *sheet, const struct kp_cell *cells, size_t count)
{
    assert(!sheet->columns[count].key && !sheet->columns[count].heading);
    struct kp_cell *copy = KP_NEW(sheet->pool, struct kp_cell, count);
    KP_PUSH(sheet->rows, (struct kp_row){memcpy(copy, cells, count * sizeof *cells)});
}

size_t kp_rows_to_add(struct kp_sheet *sheet, size_t count, size_t most)
{
    sheet->left_out += count - KP_MIN(count, most);
    return KP_MIN(count, most);
}

struct kp_cell kp_text_cell(const char *text)
{
    return (struct kp_cell){.text = text, .number = NAN};
}

struct kp_cell kp_integer_cell(int64_t number)
{
    return kp_real_cell(number == KP_UNKNOWN ? NAN : (double)number);
}

struct kp_cell kp_real_cell(double number)
{
    return (struct kp_cell){.number = isfinite(number) ? number : NAN};
}

const char *kp_signed_duration(struct kp_pool *pool, int64_t ns)
{
    return ns ? kp_format(pool, "%c%s", ns < 0 ? '-' : '+', kp_duration(pool, llabs(ns))) : "0";
}

const char *kp_ratio(struct kp_pool *pool, double ratio)
{
    return ratio < 0.1 ? kp_format(pool, "%.2gx", ratio)
                       : kp_format(pool, "%.*fx",
                                   ratio >= 99.95   ? 0
                                   : ratio >= 9.995 ? 1
                                                    : 2,
                                   ratio);
}

const char *kp_cell_text(struct kp_pool *pool, const struct kp_column *column,
                         const struct kp_cell *cell)
{
    double number = cell->number;
    if (cell->text)
        return cell->text;
    if (isnan(number))
        return kp_is_numeric(column) ? "-" : "";
    switch (column->kind) {
    case KP_CELL_TIME:
        return kp_duration(pool, llround(number));
    case KP_CELL_CHANGE:
        return kp_signed_duration(pool, llround(number));
    case KP_CELL_SHARE:
        return kp_format(pool, "%.*f%%", number > 0 && number < KP_NOTABLE_SHARE, 100 * number);
    case KP_CELL_RATIO:
        return kp_ratio(pool, number);
    default:
        return number >= 99.5 || number == floor(number)
                   ? kp_number(pool, (uint64_t)llround(number))
                   : kp_format(pool, "%.3g", number);
    }
}
