/* Keeps the tokens and passwords that a program has written into it out of traces and reports. */
#pragma once

/* One line of source with *** in place of each string that secrets.h takes for a secret, by its
 * shape or by the name that it is given to. Code is left alone: `token = next(x)` is no secret. The
 * caller frees it; it is NULL if memory ran out. */
char *kp_mask_literals(const char *line);
