/* The rare events of a whole trace: code being loaded, and long silences of the host. A window that
 * is only a sample of the loop would miss them, or make too much of one that it caught. */
#pragma once

#include "analyzer/load/parts.h"
#include "analyzer/model/sites.h"

enum {
    KP_SHORTEST_SILENCE_NS = 1000 * 1000 /* so at most a thousand are kept for each second */
};

struct kp_interruption {
    struct kp_stretch time; /* a load's runs from the call before it to the next submission */
    uint64_t stack_key;     /* of the call after the silence */
    uint64_t key_before;    /* and of the one before it */
    uint32_t site;
    bool loads;
    uint32_t native_stack; /* of the call after the silence, or the one that loads */
};

/* Zeroed, it is empty. */
struct kp_interruptions {
    KP_ARRAY(struct kp_interruption) all; /* in order */

    KP_ARRAY(bool) submitting; /* by thread; one that only polls breaks no silence */
    int64_t busy_until;
    const struct kp_call *latest; /* in this part */
    uint64_t carried_key;         /* that of the latest call in an earlier one */
    bool loading;
};

void kp_note_interruptions(struct kp_interruptions *interruptions,
                           const struct kp_timeline *timeline, const struct kp_sites *sites,
                           const struct kp_part *part);
void kp_interruptions_deinit(struct kp_interruptions *interruptions);
