/* What the text forms of compare, ref and sweep share. */
#pragma once

#include "analyzer/render/compare/format.h"
#include "analyzer/render/compare/phrases.h"
#include "analyzer/render/layout.h"
#include "analyzer/util/text.h"

static inline void kp_print_warnings(FILE *out, const kp_warnings *warnings)
{
    if (warnings->count)
        fputc('\n', out);
    KP_EACH (warning, *warnings)
        kp_print_paragraph(out, "Warning: ", warning->message);
}

/* For a table whose columns are not known until it is filled. */
static inline void kp_table_cell(struct kp_table *table, const char *text)
{
    KP_PUSH(table->cells, kp_printable(table->pool, text));
}
