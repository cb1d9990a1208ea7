/* Native stacks for the sampler, on whose thread all of this runs.
 *
 * A sample's two stacks must be of one moment, so perf does not run by a clock of its own: it is
 * asked for a snapshot just before the sampler looks at a thread. One that has no core answers only
 * when it runs again, and its samples are held until then.
 *
 * It all needs the sampler's own table of descriptors, which the program can neither close nor
 * hand to a child.
 */
#pragma once

#include "preload/stacks/sampler/roster.h"

/* Notes in the trace whether perf is allowed. */
void kp_native_sample_start(void);

/* Before a look at a thread that may have moved. It may spin for some microseconds. */
void kp_native_sample_prepare(const struct kp_watched *thread);

/* Adds the native stack, and what a blocked thread awaits, to `thread->sample`, which `is_fresh`
 * after such a look and otherwise repeats the last. Returns false if the sample is held, and so is
 * not for the caller to write. */
bool kp_native_sample(struct kp_watched *thread, bool is_fresh);

/* The shortest mean interval between rounds that the program can afford for its snapshots. Called
 * once a round, with the time since the last. */
uint64_t kp_native_sample_interval(uint64_t elapsed);

/* The thread is no longer sampled. */
void kp_native_sample_release(uint32_t thread);
