/* The summary over the processes of a job, for people. */
#pragma once

#include "analyzer/explain/job/job.h"
#include "analyzer/render/document.h"

void kp_put_job(struct kp_document *document, const struct kp_job *job);
