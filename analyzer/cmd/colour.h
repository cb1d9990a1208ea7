/* Colours text on its way to a terminal, so that the renderers need know nothing of it. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Whether it is a terminal that understands escape sequences. */
bool kp_is_terminal(FILE *stream);

/* Copies the rest of `in`. Anywhere else, or under NO_COLOR, the bytes go out as they are. */
void kp_copy_coloured(FILE *in, FILE *out);
