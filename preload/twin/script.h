/* The captured steps as a flat list of driver calls, for one rung of the ladder. */
#pragma once

#include "preload/twin/steps.h"
#include "trace/twin.h"

struct kp_twin_script {
    struct kp_twin_action *items;
    size_t count;
    bool paced; /* each step waits, so the host sees how long each takes */
};

/* Returns the driver's error if a graph could not be made. */
int kp_twin_write_script(struct kp_twin_script *script, enum kp_rung rung);

/* Runs all the steps, and waits for their end. `times` gets the time before the first, and after
 * each. The first is waited for, so that those after it start warm and from rest. If `traced`, each
 * call is recorded with the stacks of the program's call that it stands for. */
void kp_twin_play(const struct kp_twin_script *script, uint64_t *times, bool traced);
