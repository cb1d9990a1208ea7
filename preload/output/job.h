/* How the process was started: its command line, and its place in a job of many. */
#pragma once

extern long kp_rank; /* -1 outside a job */

/* Sets kp_rank and the trace's properties. Not done at load, since a script that starts its own
 * workers sets the variables inside them. */
void kp_describe_job(void);

/* Makes a property of each argument, less any secrets. */
void kp_describe_command(void);
