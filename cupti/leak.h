/* Once it has seen a graph instantiated, CUPTI 13.0 to 13.3 keeps memory for every kernel launch
 * until it is detached. Where it has to stay, the user is told once that amounts to something. */
#pragma once

#include <stdint.h>

void kp_leak_begin(void);
void kp_leak_end(void);

/* Takes kernel launches, recorded or not. */
void kp_leak_count(uint64_t launches);
