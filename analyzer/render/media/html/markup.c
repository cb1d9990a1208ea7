#include "analyzer/render/media/html/markup.h"

#include "analyzer/render/document.h"

#include <string.h>

void kp_html_text(FILE *out, const char *text, size_t most_bytes)
{
    KP_SCRATCH(scratch);
    for (text = kp_presentable(&scratch, text, most_bytes); *text; text++)
        if (strchr("<>&\"", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
}

/* With no '<' in it, nothing can end the script element. */
static void print_inert(void *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] == '<')
            fputs("\\u003c", out);
        else
            fputc(text[i], out);
}

yajl_gen kp_begin_chart(FILE *out, const char *kind)
{
    fprintf(out, "<figure class=\"%s\" data-chart=\"%s\"><script type=\"application/json\">", kind,
            kind);
    yajl_gen json = kp_checked(yajl_gen_alloc(NULL));
    yajl_gen_config(json, yajl_gen_print_callback, print_inert, out);
    kp_json_open(json, NULL);
    return json;
}

void kp_end_chart(FILE *out, yajl_gen json)
{
    yajl_gen_map_close(json);
    yajl_gen_free(json);
    fputs("</script><noscript>This chart needs JavaScript.</noscript></figure>\n", out);
}
