/* Lines of text that fit a terminal. Whatever is written is made printable first. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct kp_page {
    FILE *out;
    int columns;
    bool coloured;
    int at, owed; /* the columns written on this line, and spaces that wait for more text */
};

enum kp_tone {
    KP_TONE_PLAIN,
    KP_TONE_STRONG,
    KP_TONE_GOOD,
    KP_TONE_GAIN,
    KP_TONE_CAUTION,
    KP_TONE_BAD,
    KP_TONE_CHART,
};

/* Whether it is a terminal that understands escape sequences. */
bool kp_is_terminal(FILE *stream);

/* As wide as COLUMNS says, else as the stream's terminal, else 100. NULL stands for a file that is
 * yet to be opened. */
struct kp_page kp_page_for(FILE *stream);

/* What the line has no room for is cut. */
void kp_write(struct kp_page *page, enum kp_tone tone, const char *text);
void kp_move_to(struct kp_page *page, int column);
void kp_end_line(struct kp_page *page);

/* Fills the line, and then further ones from column `indent` on. Ends the last. */
void kp_wrap(struct kp_page *page, int indent, const char *text);

/* Wraps `text` after `lead`, with later lines under its start if that leaves them room. */
void kp_print_paragraph(struct kp_page *page, const char *lead, const char *text);
