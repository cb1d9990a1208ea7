/* The words for comparisons that every format for people shares. Names in them are unescaped. */
#pragma once

#include "analyzer/explain/compare/amounts.h"
#include "analyzer/explain/compare/comparison.h"
#include "analyzer/explain/compare/sweep.h"

/* "+12.3 µs", "-1.00 ms", or "0". */
const char *kp_signed_duration(struct kp_pool *pool, int64_t ns);

/* "1.04x", "12.5x" */
const char *kp_ratio(struct kp_pool *pool, double ratio);

/* "python sim.py · NVIDIA H200 · 10 runs · 9,990 steps of 32.0 µs" */
const char *kp_describe_side(struct kp_pool *pool, const struct kp_side *side);

/* What follows the name of the standing. */
const char *kp_describe_standing(struct kp_pool *pool, const struct kp_comparison *comparison);

/* "91% of it on the host", for a difference that has a cause. */
const char *kp_describe_cause(struct kp_pool *pool, const struct kp_difference *difference);

/* A tally's figures per step, or "-" for NULL: "2 (4.10 kB)", its kernel's time, "64 × 8", "32". */
const char *kp_tally_amount(struct kp_pool *pool, const struct kp_tally *tally);
const char *kp_tally_time(struct kp_pool *pool, const struct kp_tally *tally);
const char *kp_tally_shape(struct kp_pool *pool, const struct kp_tally *tally);
const char *kp_tally_registers(struct kp_pool *pool, const struct kp_tally *tally);

/* "matvec · 512 × 1,024 float32 · blocks of 8 · step: launch, read, sync · NVIDIA H200"
 */
const char *kp_describe_league(struct kp_pool *pool, const struct kp_league *league);

/* For an entrant that is explained and is not the reference: its gap, and what it does otherwise.
 */
const char *kp_describe_entrant(struct kp_pool *pool, const struct kp_league *league,
                                const struct kp_entrant *entrant);

/* A sweep's conclusions, a sentence each, ending with NULL. */
const char **kp_describe_sweep(struct kp_pool *pool, const struct kp_sweep *sweep);
