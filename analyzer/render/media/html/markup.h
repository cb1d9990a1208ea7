/* The two ways in which text from a trace enters the page. */
#pragma once

#include "analyzer/render/json/writer.h"

/* For an element's content or a quoted attribute. Longer text is cut. */
void kp_html_text(FILE *out, const char *text, size_t most_bytes);

/* Opens a figure, and the object that the script of this kind of chart draws it from. */
yajl_gen kp_begin_chart(FILE *out, const char *kind);
void kp_end_chart(FILE *out, yajl_gen json);
