/* The environment's settings, copied before the program can change it or its directory. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

struct kp_settings {
    char program[64];            /* safe in a file name */
    char directory[PATH_MAX];    /* KPROBE_OUTPUT, made absolute */
    size_t start_directory_size; /* how much was put before it to do so */
    char mode[32];               /* KPROBE_MODE, unchecked */
    char cupti[PATH_MAX];        /* KPROBE_CUPTI */
    char manifest[PATH_MAX];     /* KPROBE_MANIFEST: where `kprobe run` collects trace paths */
    bool quiet;
};

const struct kp_settings *kp_settings(void);
