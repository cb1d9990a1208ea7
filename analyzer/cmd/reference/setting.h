/* Sizes, block shapes and steps as users type them. Each function returns false after saying what
 * is wrong. */
#pragma once

#include "analyzer/cmd/reference/catalog.h"
#include "analyzer/explain/compare/sweep.h"

/* What the command line asks for; NULL leaves the workload's default. */
struct kp_choices {
    const char *size, *type, *block, *step;
    const char *with; /* contestants, each NAME or NAME:KEY=VALUE:... */
};

// clang-format off
#define KP_CHOICE_OPTIONS \
    {"with", 'W', "LIST", "the contestants beside the reference, joined by commas; NAME:step=sync gives one a size, type, block or step of its own"}, \
    {"size", 'S', "SIZE", "N or ROWSxCOLUMNS, such as 1e6 or 512x1024"}, \
    {"type", 'T', "float32|float64", "of the numbers"}, \
    {"block", 'B', "SHAPE", "threads per block, such as 256 or 16x16"}, \
    {"step", 'P', "launch|sync|read|transfer|get|set", "what a step includes: the launch alone, then a sync, a read-back, and an upload as well; for a scalar, get or set"}
// clang-format on

/* Whether the key is one of those options; if so, takes its value. */
bool kp_take_choice(struct kp_choices *choices, int key, const char *value);

/* Fills a zeroed league with its setting and its entrants, the reference first. With no `with`,
 * these are all the workload's contestants. */
bool kp_enter_league(struct kp_league *league, const struct kp_catalog *catalog,
                     const struct kp_workload_entry *workload, const struct kp_choices *choices);

/* Items joined by commas, each a value or FROM..TO[:FACTOR]. They come out ascending. */
bool kp_parse_values(kp_values *values, const char *text, bool blocks, struct kp_pool *pool);
