/* The summary over the processes of a job, for people. */
#pragma once

#include "analyzer/explain/job/job.h"
#include "analyzer/render/document.h"

void kp_put_job(struct kp_document *document, const struct kp_job *job);

/* "python train.py · 16 ranks on 2 hosts" */
const char *kp_describe_job(struct kp_pool *pool, const struct kp_job *job);

/* Who the straggler is and why, or that there is none. */
const char *kp_describe_straggler(struct kp_pool *pool, const struct kp_job *job);
