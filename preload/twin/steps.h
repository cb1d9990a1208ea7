/* The captured operations and waits, and what each must follow.
 *
 * Order is kept as a clock: for each lane, the last of its operations that comes before. Streams,
 * events and the host each have one. So an order that the program got by waiting on the host holds
 * also in a replay that does not wait.
 */
#pragma once

#include "trace/records.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    KP_TWIN_LANES = 16, /* further streams share these, which only adds order */
    KP_ALL_LANES = KP_TWIN_LANES
};

struct kp_twin_clock {
    uint32_t last[KP_TWIN_LANES]; /* an operation's index, plus one */
};

/* The host's side of a copy. */
struct kp_twin_transfer {
    size_t size; /* 0 if it has none */
    bool to_host, pinned;
    void *data; /* of an upload */
};

struct kp_twin_operation {
    void *command; /* the API's own; NULL for a wait of the host's */
    unsigned lane;
    struct kp_twin_clock after;
    struct kp_twin_transfer host;
    bool blocks;   /* the call returns only when it is done */
    bool is_graph; /* it cannot be part of another */
    uint32_t python_stack, native_stack;
};

struct kp_twin_steps {
    struct {
        struct kp_twin_operation *items;
        size_t count;
    } operations;
    struct {
        size_t *items; /* operations after the last are checked, but are in no step */
        size_t count;
    } ends;
    unsigned lanes;
    size_t host_bytes;
};

extern struct kp_twin_steps kp_twin_steps;

/* `key` tells one stream from another. */
unsigned kp_twin_lane(uint64_t key, enum kp_stream_kind kind);

/* Fills in its order and its stacks. */
void kp_twin_submit(struct kp_twin_operation operation, const struct kp_call_record *call);

/* The lane may be KP_ALL_LANES in all of these. */
void kp_twin_record_event(uint64_t event, unsigned lane);
void kp_twin_follow_event(uint64_t event, unsigned lane);

/* The host knows that this work is done. `wait` is the call by which it waited for that, or NULL.
 */
void kp_twin_see_event(uint64_t event, const struct kp_call_record *wait);
void kp_twin_see_lane(unsigned lane, const struct kp_call_record *wait);

/* The lane calls the host back, which the twin leaves out. */
void kp_twin_call_back(unsigned lane, const struct kp_call_record *call);

void kp_twin_end_step(void);
