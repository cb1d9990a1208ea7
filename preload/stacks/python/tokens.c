#include "preload/stacks/python/tokens.h"

#include <string.h>

enum {
    TAB_COLUMNS = 8,
    LONGEST_PREFIX = 2, /* of a string */
    LOWER_CASE = 0x20,
};

void kp_python_lexer_init(struct kp_python_lexer *lexer, const char *text, size_t size)
{
    size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    *lexer = (struct kp_python_lexer){
        .at = text + mark, .end = text + size, .line = 1, .failed = memchr(text, 0, size)};
}

/* 0 past the end. */
static char peek(const struct kp_python_lexer *lexer, size_t ahead)
{
    return (char)(ahead < (size_t)(lexer->end - lexer->at) ? lexer->at[ahead] : 0);
}

static bool accept(struct kp_python_lexer *lexer, char wanted)
{
    bool is_next = peek(lexer, 0) == wanted;
    lexer->at += is_next;
    return is_next;
}

static bool accept_line_end(struct kp_python_lexer *lexer)
{
    bool returns = accept(lexer, '\r'), ends = accept(lexer, '\n') || returns;
    lexer->line += ends;
    return ends;
}

/* libc's tests depend on the program's locale. */
static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static bool is_letter(char byte)
{
    return ((byte | LOWER_CASE) >= 'a' && (byte | LOWER_CASE) <= 'z') || byte == '_' || byte & 0x80;
}

/* Up to the next token, which may be a newline. */
static void skip_space(struct kp_python_lexer *lexer)
{
    uint32_t column = 0;
    bool measures = !lexer->has_token;
    for (char byte; (byte = peek(lexer, 0));) {
        if (byte == ' ' || byte == '\t' || byte == '\f') {
            lexer->at++;
            if (measures && byte == '\f')
                column = 0;
            else if (measures)
                column += byte == ' ' ? 1 : TAB_COLUMNS - column % TAB_COLUMNS;
        } else if (byte == '#') {
            while (lexer->at < lexer->end && *lexer->at != '\n' && *lexer->at != '\r')
                lexer->at++;
        } else if (accept(lexer, '\\')) {
            lexer->failed |= !accept_line_end(lexer);
            measures &= !column;
        } else if ((lexer->depth || !lexer->has_token) && accept_line_end(lexer)) {
            column = 0;
            measures = !lexer->has_token;
        } else {
            break;
        }
    }
    if (!lexer->has_token)
        lexer->indent = column;
}

static enum kp_python_token_kind open_bracket(struct kp_python_lexer *lexer, char closer,
                                              struct kp_python_quote quote)
{
    lexer->failed |= lexer->depth == KP_PYTHON_MOST_BRACKETS;
    if (!lexer->failed)
        lexer->brackets[lexer->depth++] = (struct kp_python_bracket){closer, quote, false};
    return KP_TOKEN_OPEN;
}

static enum kp_python_token_kind close_bracket(struct kp_python_lexer *lexer, char closer)
{
    lexer->failed |= !lexer->depth || lexer->brackets[lexer->depth - 1].closer != closer;
    if (!lexer->failed)
        lexer->resumes = lexer->brackets[--lexer->depth].quote;
    return KP_TOKEN_CLOSE;
}

/* What follows a backslash in a string. A brace keeps its meaning there. */
static void skip_escaped(struct kp_python_lexer *lexer, struct kp_python_quote quote)
{
    char byte = peek(lexer, 0);
    if (quote.is_formatted && !quote.is_raw && byte == 'N' && peek(lexer, 1) == '{') {
        while (peek(lexer, 0) && !accept(lexer, '}'))
            lexer->at++;
    } else if (!accept_line_end(lexer) && byte && byte != '{' && byte != '}') {
        lexer->at++;
    }
}

/* To the end of the string, or to a brace of one of its fields. */
static enum kp_python_token_kind read_string(struct kp_python_lexer *lexer,
                                             struct kp_python_quote quote)
{
    bool is_format = lexer->depth && lexer->brackets[lexer->depth - 1].has_format;
    while (lexer->at < lexer->end) {
        if (accept_line_end(lexer)) {
            if (!quote.is_triple && !is_format)
                break;
            continue;
        }
        char byte = *lexer->at++;
        if (byte == '\\') {
            skip_escaped(lexer, quote);
        } else if (byte == '{' && quote.is_formatted && (is_format || !accept(lexer, '{'))) {
            return open_bracket(lexer, '}', quote);
        } else if (byte == '}' && is_format) {
            return close_bracket(lexer, '}');
        } else if (byte == quote.mark &&
                   (!quote.is_triple || (peek(lexer, 0) == byte && peek(lexer, 1) == byte))) {
            lexer->at += quote.is_triple ? 2 : 0;
            lexer->failed |= is_format;
            return KP_TOKEN_OTHER;
        }
    }
    lexer->failed = true;
    return KP_TOKEN_END;
}

static enum kp_python_token_kind read_name_or_string(struct kp_python_lexer *lexer)
{
    const char *start = lexer->at;
    while (is_letter(peek(lexer, 0)) || is_digit(peek(lexer, 0)))
        lexer->at++;
    struct kp_python_quote quote = {.mark = peek(lexer, 0)};
    if ((quote.mark != '"' && quote.mark != '\'') || lexer->at - start > LONGEST_PREFIX)
        return KP_TOKEN_NAME;
    for (; start < lexer->at; start++) {
        int letter = *start | LOWER_CASE;
        if (!strchr("bfrtu", letter))
            return KP_TOKEN_NAME;
        quote.is_raw |= letter == 'r';
        quote.is_formatted |= letter == 'f' || letter == 't';
    }
    quote.is_triple = peek(lexer, 1) == quote.mark && peek(lexer, 2) == quote.mark;
    lexer->at += quote.is_triple ? 3 : 1;
    return read_string(lexer, quote);
}

static enum kp_python_token_kind read_colon(struct kp_python_lexer *lexer)
{
    struct kp_python_bracket *bracket = lexer->depth ? &lexer->brackets[lexer->depth - 1] : NULL;
    if (!bracket || !bracket->quote.mark)
        return accept(lexer, '=') ? KP_TOKEN_OTHER : KP_TOKEN_COLON;
    bracket->has_format = true;
    return read_string(lexer, bracket->quote);
}

static enum kp_python_token_kind read_token(struct kp_python_lexer *lexer)
{
    struct kp_python_quote quote = lexer->resumes;
    lexer->resumes.mark = 0;
    if (quote.mark)
        return read_string(lexer, quote);
    char byte = peek(lexer, 0);
    if (!byte || accept_line_end(lexer)) {
        lexer->failed |= lexer->depth > 0;
        return lexer->has_token ? KP_TOKEN_NEWLINE : KP_TOKEN_END;
    }
    if (is_letter(byte) || byte == '"' || byte == '\'')
        return read_name_or_string(lexer);
    lexer->at++;
    switch (byte) {
    case '(':
        return open_bracket(lexer, ')', quote);
    case '[':
        return open_bracket(lexer, ']', quote);
    case '{':
        return open_bracket(lexer, '}', quote);
    case ')':
    case ']':
    case '}':
        return close_bracket(lexer, byte);
    case ':':
        return read_colon(lexer);
    case ';':
        return KP_TOKEN_SEMICOLON;
    default:
        return KP_TOKEN_OTHER;
    }
}

struct kp_python_token kp_python_next_token(struct kp_python_lexer *lexer)
{
    if (!lexer->resumes.mark)
        skip_space(lexer);
    struct kp_python_token token = {.text = lexer->at, .line = lexer->line, .depth = lexer->depth};
    token.kind = lexer->failed ? KP_TOKEN_END : read_token(lexer);
    if (lexer->failed)
        token.kind = KP_TOKEN_END;
    token.size = (size_t)(lexer->at - token.text);
    token.depth -= token.kind == KP_TOKEN_CLOSE;
    lexer->has_token = token.kind != KP_TOKEN_NEWLINE && token.kind != KP_TOKEN_END;
    if (lexer->has_token)
        lexer->last_line = lexer->line;
    return token;
}
