/* The tops of the text reports: the verdict, the ledger and the findings, of a process or a job. */
#pragma once

#include "analyzer/explain/job/job.h"

#include <stdio.h>

enum {
    KP_FINDING_ROWS = 5
};

void kp_print_answer(FILE *out, const struct kp_analysis *analysis);
void kp_print_job(FILE *out, const struct kp_job *job);

/* After a blank line, with its name in capitals. */
void kp_print_verdict(FILE *out, const char *name, const char *text);

void kp_print_finding(FILE *out, size_t number, double speedup, const char *text);

/* After a blank line, if there are any. */
void kp_print_warnings(FILE *out, const struct kp_warning *warnings, size_t count);

/* Says how many rows a list left out, if any. */
void kp_print_remainder(FILE *out, size_t count, size_t shown);
