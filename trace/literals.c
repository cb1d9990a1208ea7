#include "trace/literals.h"

#include "trace/secrets.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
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
static char *name_before(const char *line, const char *quote)
{
    const char *end = back_over_name(line, quote);
    bool subscript = end - line >= 2 && end[-1] == '[' && is_in_name(end[-2]);
    if (subscript || quote - end > LONGEST_PREFIX) /* the latter is an apostrophe */
        return NULL;
    end = back_over(line, end, " ");
    if (end - line >= 2 && end[-1] == ',' && !strchr("\"'", end[-2]))
        return NULL;
    end = back_over(line, end, " =:,[]\"'");
    const char *start = back_over_name(line, end), *colon = back_over(line, start, " ");
    if (end - start == 3 && !strncmp(start, "str", 3) && colon > line && colon[-1] == ':')
        start = back_over_name(line, end = colon - 1);
    return end > start ? strndup(start, (size_t)(end - start)) : NULL;
}

static bool holds_secret(const char *word)
{
    char *masked = kp_mask_secrets("", word);
    bool differs = !masked || strcmp(masked, word) != 0;
    free(masked);
    return differs;
}

/* `name` is what the text is given to, or NULL. */
static void put_masked(FILE *out, const char *start, const char *end, const char *name)
{
    char *text = strndup(start, (size_t)(end - start)), *given = NULL;
    char *shown = text ? kp_mask_secrets("", text) : NULL;
    bool is_named = shown && name && !strcmp(shown, text);
    if (is_named && asprintf(&given, "%s=%s", name, text) < 0)
        given = NULL;
    fputs(!shown || (is_named && (!given || holds_secret(given))) ? "***" : shown, out);
    free(text);
    free(given);
    free(shown);
}

/* The closing quote, or the line's end. */
static const char *end_of_literal(const char *quote)
{
    const char *at = quote + 1;
    for (; *at && *at != *quote; at++)
        at += *at == '\\' && at[1];
    return at;
}

char *kp_mask_literals(const char *line)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (const char *at = line, *end; out && *at; at = end) {
        end = at + 1;
        if (*at == '"' || *at == '\'') {
            end = end_of_literal(at);
            char *name = name_before(line, at);
            fputc(*at, out);
            put_masked(out, at + 1, end, name);
            free(name);
            if (*end)
                fputc(*end++, out);
        } else if (is_in_name(*at)) { /* a comment or a long string may hold a bare token */
            while (is_in_name(*end))
                end++;
            put_masked(out, at, end, NULL);
        } else {
            fputc(*at, out);
        }
    }
    if (out)
        fclose(out);
    return text;
}
