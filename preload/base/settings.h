/* The environment's settings, copied before the program can change it or its directory. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum kp_mode {
    KP_MODE_AUTO,
    KP_MODE_FULL,
    KP_MODE_HOST,
    KP_MODES
};

extern const char *const kp_mode_names[KP_MODES];

struct kp_settings {
    char program[64], host[HOST_NAME_MAX + 1]; /* safe in a file name */
    char directory[PATH_MAX];                  /* KPROBE_OUTPUT, made absolute */
    size_t start_directory_size;               /* how much was put before it to do so */
    char cupti[PATH_MAX];                      /* KPROBE_CUPTI */
    char manifest[PATH_MAX]; /* KPROBE_MANIFEST: where `kprobe run` collects trace paths */
    char twin[PATH_MAX];     /* KPROBE_TWIN: the folder of `kprobe native`; see trace/twin.h */
    enum kp_mode mode;
    unsigned timed_percent;
    bool regular_windows;           /* that was given: the windows do not wait for a change */
    uint64_t load_time, start_time; /* KPROBE_DELAY lies between them */
    uint64_t duration;              /* 0 for no limit */
    bool wait_for_program;          /* KPROBE_PROFILER_API */
    bool sampling;
    bool quiet;
    char problems[512]; /* what was ignored, and why */
};

const struct kp_settings *kp_settings(void);

/* For a library that was opened late: it times everything, quietly, into this absolute path. */
void kp_settings_for_blocks(const char *directory);
