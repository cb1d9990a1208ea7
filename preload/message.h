/* Lines on stderr that cannot hurt the program. */
#pragma once

/* Notes which file stderr is. Once the descriptor means another file, kp_say keeps silent. */
void kp_message_init(void);

void kp_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says it, and keeps it in the trace as a warning of this kind. */
void kp_warn(const char *kind, const char *format, ...) __attribute__((format(printf, 2, 3)));
