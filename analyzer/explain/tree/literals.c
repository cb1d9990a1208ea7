#include "analyzer/explain/tree/literals.h"

#include "trace/secrets.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_PREFIX = 2 /* rb"..." */
};

static bool is_in_name(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '-';
}

static const char *back_over(const char *line, const char *at, const char *set)
{
    while (at > line && strchr(set, at[-1]))
        at--;
    return at;
}

static const char *back_over_name(const char *line, const char *at)
{
    while (at > line && is_in_name(at[-1]))
        at--;
    return at;
}

/* KEY in `KEY = "`, `KEY: str = f"`, `x["KEY"] = "`, `"KEY": "`, `f("KEY", "` or `#define KEY "`.
 */
static const char *name_before(struct kp_pool *pool, const char *line, const char *quote)
{
    const char *end = back_over_name(line, quote);
    bool subscript = end - line >= 2 && end[-1] == '[' && is_in_name(end[-2]);
    if (subscript || quote - end > LONGEST_PREFIX) /* the latter is an apostrophe */
        return "";
    end = back_over(line, end, " ");
    if (end - line >= 2 && end[-1] == ',' && !strchr("\"'", end[-2]))
        return "";
    end = back_over(line, end, " =:,[]\"'");
    const char *start = back_over_name(line, end), *colon = back_over(line, start, " ");
    if (end - start == 3 && !strncmp(start, "str", 3) && colon > line && colon[-1] == ':')
        start = back_over_name(line, end = colon - 1);
    return kp_format(pool, "%.*s", (int)(end - start), start);
}

static const char *masked(struct kp_pool *pool, const char *word)
{
    return kp_pool_adopt(pool, kp_checked(kp_mask_secrets("", word)));
}

/* The closing quote, or the line's end. */
static const char *end_of_literal(const char *quote)
{
    const char *at = quote + 1;
    for (; *at && *at != *quote; at++)
        at += *at == '\\' && at[1];
    return at;
}

const char *kp_mask_literals(struct kp_pool *pool, const char *line)
{
    char *text;
    size_t size;
    FILE *out = kp_checked(open_memstream(&text, &size));
    for (const char *at = line; *at;) {
        KP_SCRATCH(scratch);
        const char *end = at + 1;
        if (*at == '"' || *at == '\'') {
            end = end_of_literal(at);
            const char *inside = kp_format(&scratch, "%.*s", (int)(end - at - 1), at + 1);
            const char *shown = masked(&scratch, inside), *name = name_before(&scratch, line, at);
            const char *given = kp_format(&scratch, "%s=%s", name, inside);
            if (*name && !strcmp(shown, inside) && strcmp(masked(&scratch, given), given) != 0)
                shown = "***";
            fprintf(out, "%c%s%.1s", *at, shown, end);
            end += *end != 0;
        } else if (is_in_name(*at)) { /* a comment or a long string may hold a bare token */
            while (is_in_name(*end))
                end++;
            fputs(masked(&scratch, kp_format(&scratch, "%.*s", (int)(end - at), at)), out);
        } else {
            fputc(*at, out);
        }
        at = end;
    }
    fclose(out);
    return kp_pool_adopt(pool, kp_checked(text));
}
