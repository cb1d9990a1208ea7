/* A table whose cells keep their values, so that each medium can show them its own way. */
#pragma once

#include "analyzer/render/page.h"
#include "analyzer/util/memory.h"

#include <stdbool.h>
#include <stdint.h>

/* A smaller share of a step is a detail, and would round to 0%. */
#define KP_NOTABLE_SHARE 0.005

enum kp_cell_kind {
    KP_CELL_WORDS,
    KP_CELL_NAME, /* from a trace */
    KP_CELL_CODE, /* a line of source, or a node of a tree: its leading spaces count */
    KP_CELL_ACCOUNT,
    KP_CELL_BAR,   /* a share, drawn by a medium that has no other charts; it needs no heading */
    KP_CELL_COUNT, /* this and the later kinds are numbers */
    KP_CELL_SHAPE, /* a grid and a block, as text */
    KP_CELL_TIME,
    KP_CELL_CHANGE, /* a time with its sign */
    KP_CELL_SHARE,
    KP_CELL_RATIO,
};

/* What a medium may do with a column when it is short of room. */
enum kp_column_role {
    KP_FIGURE,    /* nothing */
    KP_LABEL,     /* it names the row: cut it, or repeat it */
    KP_LONG_NAME, /* the same, and move it to the end */
    KP_PROSE,     /* wrap it; it comes last, in a sheet with no long name */
    KP_EXTRA,     /* leave it out */
};

/* A column with no key is for people only, and one with no heading for programs only. */
struct kp_column {
    const char *key, *heading;
    enum kp_cell_kind kind;
    enum kp_column_role role;
};

struct kp_cell {
    const char *text;   /* for a number, how people see it, if not in the usual way */
    double number;      /* NaN if unknown */
    const char *detail; /* a longer form, or NULL */
    enum kp_tone tone;
};

struct kp_row {
    const struct kp_cell *cells;
    uint64_t place; /* kp_place_of the line of source that it shows, or 0 */
};

struct kp_sheet {
    const char *name;                /* by which --table chooses it */
    const struct kp_column *columns; /* ends with {0} */
    struct kp_pool *pool;
    KP_ARRAY(struct kp_row) rows;
    size_t left_out;
    bool obvious; /* its columns can do without their headings */
    bool ordered; /* its rows make sense in no other order */
};

#define KP_EACH_COLUMN(column, sheet)                         \
    for (const struct kp_column *(column) = (sheet)->columns; \
         (column)->key || (column)->heading || (column)->kind; (column)++)

/* A cell for each column. */
#define KP_SHEET_ROW(sheet, ...)                                   \
    kp_add_sheet_row(sheet, (const struct kp_cell[]){__VA_ARGS__}, \
                     KP_COUNT(((const struct kp_cell[]){__VA_ARGS__})))
void kp_add_sheet_row(struct kp_sheet *sheet, const struct kp_cell *cells, size_t count);

/* How many to add of `count` rows, if `most` may be shown. The rest count as left out. */
size_t kp_rows_to_add(struct kp_sheet *sheet, size_t count, size_t most);

/* NULL, KP_UNKNOWN and NaN are unknown. */
struct kp_cell kp_text_cell(const char *text);
struct kp_cell kp_integer_cell(int64_t number);
struct kp_cell kp_real_cell(double number);

static inline bool kp_is_numeric(const struct kp_column *column)
{
    return column->kind >= KP_CELL_COUNT;
}

/* "+12.3 µs", "-1.00 ms", or "0". */
const char *kp_signed_duration(struct kp_pool *pool, int64_t ns);

/* A measured ratio has three digits: "12.5x". */
const char *kp_ratio(struct kp_pool *pool, double ratio);

/* As people read it, unescaped. */
const char *kp_cell_text(struct kp_pool *pool, const struct kp_column *column,
                         const struct kp_cell *cell);
