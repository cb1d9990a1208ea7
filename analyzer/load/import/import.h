/* Loads other profilers' traces: the PyTorch profiler's JSON and Nsight Systems' SQLite exports.
 *
 * Files are told apart by their first bytes. The path "FILE#PID" names one process of an export.
 */
#pragma once

#include "analyzer/model/timeline.h"

typedef KP_ARRAY(uint32_t) kp_process_ids;

/* Whether the path is for kp_import rather than for kp_load_kpt. */
bool kp_is_foreign(const char *path);

/* The path without its "#PID", if it has one. */
const char *kp_file_of(const char *path, struct kp_pool *pool);

/* The processes that used a GPU, in order, if the file is an export that can be read. */
kp_process_ids kp_foreign_processes(const char *path, struct kp_pool *pool);

/* Fills a freshly initialised timeline from its path. Returns NULL, or what is wrong. */
const char *kp_import(struct kp_timeline *timeline);
