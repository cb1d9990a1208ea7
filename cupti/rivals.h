/* Other profilers in the process. CUPTI serves one client, and the program's own comes first.
 *
 * Not all of them subscribe: some only register a clock or buffers. So each of those functions has
 * a wrapper, which hands CUPTI over for good before it passes the call on.
 */
#pragma once

#include <stdbool.h>

/* See struct kp_backend. */
bool kp_rivals_exports(const char *name);
bool kp_rivals_has_next(const char *name);
void *kp_rivals_wrap(const char *name, void *address);
void *kp_rivals_rebind(const char *name, void *address);
