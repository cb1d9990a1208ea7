/* Splits Python's text into the few kinds of token on which its blocks depend. The expressions in
 * an f-string's braces give tokens too, as they do from Python 3.12. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    KP_PYTHON_MOST_BRACKETS = 200 /* the interpreter's own limit */
};

enum kp_python_token_kind {
    KP_TOKEN_END,     /* of the text, or of as much as makes sense */
    KP_TOKEN_NEWLINE, /* ends a logical line. Blank lines give none. */
    KP_TOKEN_NAME,
    KP_TOKEN_OPEN,
    KP_TOKEN_CLOSE,
    KP_TOKEN_COLON,
    KP_TOKEN_SEMICOLON,
    KP_TOKEN_OTHER,
};

struct kp_python_token {
    enum kp_python_token_kind kind;
    const char *text;
    size_t size;
    uint32_t line;
    uint32_t depth; /* how many pairs of brackets lie around it */
};

struct kp_python_quote {
    char mark;
    bool is_triple, is_raw, is_formatted;
};

struct kp_python_bracket {
    char closer;
    struct kp_python_quote quote; /* of the string of which this is a field; else its mark is 0 */
    bool has_format;              /* the field's colon has passed */
};

struct kp_python_lexer {
    const char *at, *end;
    uint32_t line;
    uint32_t indent;    /* of the current logical line, in columns */
    uint32_t last_line; /* on which the latest token but a newline ended */
    uint32_t depth;
    bool has_token; /* on the current logical line */
    bool failed;
    struct kp_python_quote resumes; /* the string that goes on after the latest token, if any */
    struct kp_python_bracket brackets[KP_PYTHON_MOST_BRACKETS];
};

void kp_python_lexer_init(struct kp_python_lexer *lexer, const char *text, size_t size);
struct kp_python_token kp_python_next_token(struct kp_python_lexer *lexer);
