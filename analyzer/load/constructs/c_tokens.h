/* Splits C or C++ into tokens, less its comments and preprocessor lines. */
#pragma once

#include "analyzer/model/source.h"

enum {
    /* Any other token is one character, which is its kind. */
    KP_C_END = 0,
    KP_C_WORD = 256,
    KP_C_LITERAL,
    KP_C_SCOPING, /* :: */
    KP_C_ARROW,
};

struct kp_c_token {
    const char *text;
    uint32_t size, line;
    int kind;
    uint32_t closer; /* the index of an opening bracket's partner */
};

typedef KP_ARRAY(struct kp_c_token) kp_c_tokens;

/* The last is KP_C_END. There are none if the brackets do not balance. */
kp_c_tokens kp_split_c(const kp_source_lines *lines, struct kp_pool *pool);
