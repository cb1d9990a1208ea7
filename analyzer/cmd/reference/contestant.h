/* One entrant's process, and the protocol that docs/references.md gives. A step that goes wrong
 * sets the entrant's outcome and ends the process; later steps then do nothing. */
#pragma once

#include "analyzer/cmd/programs/process.h"
#include "analyzer/cmd/reference/catalog.h"
#include "analyzer/explain/compare/league.h"

struct kp_runner {
    struct kp_league *league;
    struct kp_entrant *entrant;
    struct kp_process process;
    int64_t first_step_ns;
    int64_t turn[2]; /* when the last one began and ended */
};

/* `traces` is a directory to record into, or NULL. */
void kp_start_runner(struct kp_runner *runner, const struct kp_catalog *catalog,
                     const char *traces);

/* It sets up, then takes its first step when told to, and checks the result. */
void kp_await_set_up(struct kp_runner *runner);
void kp_begin_first_step(struct kp_runner *runner);
void kp_await_first_step(struct kp_runner *runner);

/* Returns the mean step, or KP_UNKNOWN. */
int64_t kp_take_turn(struct kp_runner *runner, int64_t warm_up, int64_t steps);

void kp_stop_runner(struct kp_runner *runner);
