/* Lines on stderr that cannot hurt the program. */
#pragma once

#include <stddef.h>

/* Notes which file stderr is. Once the descriptor means another file, nothing is said. */
void kp_message_init(void);

/* Says it and, given a kind, keeps it in the trace as a warning of that kind. */
void kp_warn(const char *kind, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define kp_say(...) kp_warn(NULL, __VA_ARGS__)
