/* The trace's file: a name that overwrites nothing, and a descriptor that the program may close. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

struct kp_trace_file {
    char path[PATH_MAX];
    int descriptor;
    dev_t device;
    ino_t inode;
    off_t size, earlier_size; /* after and before the last append that succeeded */
};

/* Returns 0 or an errno value. Either way `path` is set. */
int kp_trace_file_create(struct kp_trace_file *file);

/* These return 0 or an errno value. */
int kp_trace_file_append(struct kp_trace_file *file, const void *data, size_t size);

/* Removes what a failed append wrote, which frees its room. */
int kp_trace_file_trim(struct kp_trace_file *file);

/* Removes the last append that succeeded. */
int kp_trace_file_take_back(struct kp_trace_file *file);

/* The path as seen from where the program was started. */
const char *kp_trace_file_short_path(const struct kp_trace_file *file);
