/* What the program holds that bears on a replay: its memory, what it shares, and its graphs. They
 * are followed from its first call. */
#pragma once

#include "preload/twin/twin.h"

/* For any call that has succeeded and taken effect. `caller` holds its return address. */
void kp_note_holdings(const struct kp_twin_call *call, const uint64_t *arguments,
                      const void *caller);

/* Refuses if any of them rules a replay out, and else watches the device's memory. */
void kp_watch_holdings(void);

/* In pinned memory, which kernels can reach. Only after kp_watch_holdings. */
bool kp_is_in_host_holding(uint64_t address);

/* Whether launching the graph would run the program's own code. */
bool kp_graph_calls_host(uint64_t executable);
