/* Lines on stderr that cannot hurt the program. */
#pragma once

enum {
    KP_LONGEST_MESSAGE = 1024
};

/* Notes which file stderr is. Once the descriptor means another file, nothing is said. */
void kp_message_init(void);

void kp_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
