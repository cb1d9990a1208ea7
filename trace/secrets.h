/* Keeps tokens, keys and passwords on a command line out of traces and all that is made of them. */
#pragma once

/* A copy of one word of a command line with *** in place of each secret, for the caller to free, or
 * NULL if memory ran out. `previous` is the word before it, or "". */
char *kp_mask_secrets(const char *previous, const char *word);
