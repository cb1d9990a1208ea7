/* Native stacks for the sampler.
 *
 * Both functions run on the sampler's thread alone, which may allocate and use the journal. That
 * thread usually has a table of descriptors to itself: what it opens takes nothing from the
 * program, no other thread can use it, and kp_warn reaches the trace but not stderr.
 */
#pragma once

#include "trace/records.h"

#include <stdbool.h>

/* The id of the native stack of `sample->thread` at about `sample->start`, or 0. The rest of the
 * sample is filled in, and it is not torn. `has_moved` is false if the thread has not run since its
 * last sample. This must not signal, stop or wait for the thread. Its time counts against the
 * sampler's budget, and so thins the samples. */
uint32_t kp_native_sample(const struct kp_sample_record *sample, bool has_moved);

/* The thread is no longer sampled: it has ended or lost its place, or recording has paused. It may
 * be sampled again later. At most KP_MOST_SAMPLED threads are sampled at a time. */
void kp_native_sample_release(uint32_t thread);
