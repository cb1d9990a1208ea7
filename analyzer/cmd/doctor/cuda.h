/* The work of a trial recording: one memset on the first GPU, which is enough to be timed. */
#pragma once

/* The option of `kprobe doctor` that does the work. */
#define KP_TRIAL_OPTION "trial"

/* Returns an exit status. */
int kp_do_trial_work(void);

/* The same, as a program for any Python. */
extern const char kp_trial_script[];
