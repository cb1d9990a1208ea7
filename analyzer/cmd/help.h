/* What the command line says about itself. */
#pragma once

#include "analyzer/cmd/command.h"
#include "analyzer/util/memory.h"

#include <stdio.h>

#define KP_PURPOSE "says why a GPU program is slower than native, where, and what a fix would gain"

typedef KP_ARRAY(const char *) kp_words;

/* The pool owns the arrays of both. */
void kp_add_word(struct kp_pool *pool, kp_words *words, const char *word);
/* The parts of `text`, which may be NULL, between separators. */
kp_words kp_split(struct kp_pool *pool, const char *text, const char *separators);

/* "-o, --output FILE" */
const char *kp_option_synopsis(struct kp_pool *pool, const struct kp_option *option);

void kp_print_help(FILE *out, const struct kp_command *command);

/* "; did you mean WORD?" for the known word that `typed` is a slip for, else `otherwise`. */
const char *kp_suggest(struct kp_pool *pool, const char *typed, const kp_words *known,
                       const char *otherwise);
