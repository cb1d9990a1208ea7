/* Runs a league: first every entrant bare, in short turns, and then each under the preload. */
#pragma once

#include "analyzer/cmd/reference/catalog.h"
#include "analyzer/explain/compare/league.h"

struct kp_race_options {
    int runs;         /* of the turns, each time in fresh processes */
    double seconds;   /* for the turns of one run; slow steps may take longer */
    bool record;      /* whether to explain the steps as well as time them */
    const char *keep; /* a directory for the traces, or NULL */
    bool quiet;
};

/* Leaves the league ranked. */
void kp_race(struct kp_league *league, const struct kp_catalog *catalog,
             const struct kp_race_options *options);
