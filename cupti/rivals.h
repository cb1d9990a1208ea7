/* Other profilers in the process. CUPTI serves one client, and the program's own comes first.
 *
 * Not all of them subscribe: some only register a clock or buffers. So each of those functions has
 * a wrapper, which hands CUPTI over for good before it passes the call on.
 */
#pragma once

#include <stdbool.h>

bool kp_has_rival(void);

/* Our export of this name, or NULL if it is not one of those functions. Calls nothing in libc. */
void *kp_rival_export(const char *name);

/* What to give a program that has found `address` under such a name, past our export. */
void *kp_wrap_for_rival(const char *name, void *address);
