/* The checks of `kprobe doctor`. Each prints what it sees, a line for each subject. */
#pragma once

#include "analyzer/render/page.h"
#include "analyzer/util/memory.h"

enum kp_health {
    KP_OK,
    KP_NOTE,   /* it matters to some programs only */
    KP_PROBLEM /* recordings would fail, or lack device times */
};

struct kp_checkup {
    struct kp_page *page;
    struct kp_pool *pool;
    const char *library_directory;
    unsigned problems;
};

/* What is not KP_OK must end with its remedy. What follows a newline is a path, and is never cut.
 */
void kp_diagnose(struct kp_checkup *checkup, enum kp_health health, const char *subject,
                 const char *format, ...) __attribute__((format(printf, 4, 5)));

/* The library's path, the directory for traces, and other profilers. */
void kp_check_surroundings(struct kp_checkup *checkup);

/* Whether samples of running threads can have native stacks. */
void kp_check_perf(struct kp_checkup *checkup);

void kp_check_opengl(struct kp_checkup *checkup);

/* These return whether there is a device. */
bool kp_check_vulkan(struct kp_checkup *checkup);
bool kp_check_opencl(struct kp_checkup *checkup);
bool kp_check_cuda(struct kp_checkup *checkup, enum kp_health without_driver);

/* CUPTI, Python lines and the calibration. `python` may be NULL. */
void kp_check_recording(struct kp_checkup *checkup, const char *python);
