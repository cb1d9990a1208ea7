/* The process's place in a job of many, as its launcher's variables give it. */
#pragma once

extern long kp_rank; /* -1 outside a job */

/* Sets kp_rank and the trace's properties. Not done at load, since a script that starts its own
 * workers sets the variables inside them. */
void kp_describe_job(void);
