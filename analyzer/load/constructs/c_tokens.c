#include "analyzer/load/constructs/c_tokens.h"

#include "analyzer/util/text.h"

#include <string.h>

enum {
    LONGEST_DELIMITER = 16 /* of a raw string */
};

static char *join(const kp_source_lines *lines, struct kp_pool *pool)
{
    size_t size = 1;
    KP_EACH (line, *lines)
        size += strlen(*line) + 1;
    char *text = KP_NEW(pool, char, size), *end = text;
    KP_EACH (line, *lines)
        end = stpcpy(stpcpy(end, *line), "\n");
    return text;
}

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static bool is_in_word(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || is_digit(byte) ||
           byte == '_' || byte == '$' || byte & 0x80;
}

/* Each of these returns the end of what begins at `at`. */
static const char *past(const char *at, const char *ending)
{
    const char *found = strstr(at, ending);
    return found ? found + strlen(ending) : at + strlen(at);
}

static const char *past_line_comment(const char *at)
{
    while (*at && (*at != '\n' || at[-1] == '\\'))
        at++;
    return at;
}

/* A lone apostrophe, as in an #error's message, ends with its line. */
static const char *past_quoted(const char *at)
{
    char quote = *at++;
    for (; *at && *at != quote && *at != '\n'; at++)
        at += *at == '\\' && at[1];
    return at + (*at == quote);
}

static const char *past_word(const char *at, int *kind)
{
    const char *start = at;
    *kind = is_digit(*at) ? KP_C_LITERAL : KP_C_WORD;
    while (is_in_word(*at) || (*kind == KP_C_LITERAL && *at == '\'' && is_in_word(at[1])))
        at++;
    if (*at != '"' || at[-1] != 'R' || strspn(start, "uUL8") != (size_t)(at - start - 1))
        return at;
    char ending[LONGEST_DELIMITER + sizeof ")\""] = ")";
    size_t size = strcspn(at + 1, "(\n");
    if (size > LONGEST_DELIMITER)
        return at;
    *(char *)mempcpy(ending + 1, at + 1, size) = '"';
    *kind = KP_C_LITERAL;
    return past(at + 1 + size, ending);
}

/* The kind is KP_C_END for what is no token. */
static const char *past_token(const char *at, int *kind)
{
    *kind = KP_C_END;
    if (strchr(" \t\n\f\v\\", *at))
        return at + 1 + (at[0] == '\\' && at[1] == '\n');
    if (at[0] == '/' && (at[1] == '/' || at[1] == '*'))
        return at[1] == '/' ? past_line_comment(at) : past(at + 2, "*/");
    if (is_in_word(*at))
        return past_word(at, kind);
    *kind = *at == '"' || *at == '\''      ? KP_C_LITERAL
            : at[0] == ':' && at[1] == ':' ? KP_C_SCOPING
            : at[0] == '-' && at[1] == '>' ? KP_C_ARROW
                                           : *at;
    return *kind == KP_C_LITERAL ? past_quoted(at) : at + 1 + (*kind > KP_C_LITERAL);
}

static bool pair_brackets(const kp_c_tokens *tokens)
{
    KP_SCRATCH(scratch);
    KP_ARRAY(size_t) open = {0};
    KP_EACH (token, *tokens) {
        int opener = token->kind == ')'   ? '('
                     : token->kind == ']' ? '['
                     : token->kind == '}' ? '{'
                                          : 0;
        if (token->kind == '(' || token->kind == '[' || token->kind == '{')
            KP_PUSH_IN(&scratch, open, (size_t)(token - tokens->items));
        else if (opener &&
                 (!open.count || tokens->items[open.items[open.count - 1]].kind != opener))
            return false;
        else if (opener)
            tokens->items[open.items[--open.count]].closer = (uint32_t)(token - tokens->items);
    }
    return !open.count;
}

kp_c_tokens kp_split_c(const kp_source_lines *lines, struct kp_pool *pool)
{
    kp_c_tokens tokens = {0};
    const char *at = join(lines, pool);
    at += kp_has_prefix(at, "\xef\xbb\xbf") ? 3 : 0;
    uint32_t line = 1;
    for (bool is_directive = false; *at;) {
        struct kp_c_token token = {at, .line = line};
        const char *end = past_token(at, &token.kind);
        token.size = (uint32_t)(end - at);
        is_directive = *at == '#' || (is_directive && *at != '\n');
        if (token.kind != KP_C_END && !is_directive)
            KP_PUSH_IN(pool, tokens, token);
        for (; at < end; at++)
            line += *at == '\n';
    }
    KP_PUSH_IN(pool, tokens, (struct kp_c_token){at, .line = line});
    return pair_brackets(&tokens) ? tokens : (kp_c_tokens){0};
}
