/* A signal whose default action would end the process first lets the trace be finished.
 *
 * A handler of ours covers the default action, and only that: an ignored signal and the program's
 * own handlers are left to the kernel. Whatever the program asks, it is told what lies beneath.
 */
#pragma once

/* From here on, for this process and not for its children. */
void kp_signals_cover(void);

/* Takes the signal's default action. */
void kp_signals_die(int number);
