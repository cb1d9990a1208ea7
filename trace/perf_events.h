/* The event from which samples get native stacks, as the recorder and `kprobe doctor` both open it.
 */
#pragma once

#include <asm/perf_regs.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    KP_PERF_DELAY_NS = 25 * 1000, /* of the thread's CPU time, from enabling to the snapshot */
    KP_PERF_RING_BYTES = 32 << 10,
    KP_PERF_STACK_BYTES = KP_PERF_RING_BYTES - 512, /* so that a ring holds one record */
};

/* A filter may kill the process for a call that its author did not foresee, and cannot be asked. */
static inline bool kp_perf_is_filtered(void)
{
    return prctl(PR_GET_SECCOMP) > 0;
}

/* Returns a descriptor for an event that is disabled, or minus the error. Thread 0 is the caller.
 */
static inline int kp_perf_open(uint32_t thread)
{
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = KP_PERF_DELAY_NS,
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
#ifdef __x86_64__
        .sample_regs_user = 1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP,
#else
        .sample_regs_user = 1ULL << PERF_REG_ARM64_X29 | 1ULL << PERF_REG_ARM64_LR |
                            1ULL << PERF_REG_ARM64_SP | 1ULL << PERF_REG_ARM64_PC,
#endif
        .sample_stack_user = KP_PERF_STACK_BYTES,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        .wakeup_watermark = KP_PERF_RING_BYTES,
    };
    if (kp_perf_is_filtered())
        return -EPERM;
    long file = syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return file < 0 ? -errno : (int)file;
}

#define KP_PERF_GAIN "would name the C and C++ functions that run between calls"

/* Why, and what to do. */
static inline const char *kp_perf_remedy(int error)
{
    if (kp_perf_is_filtered())
        return "a seccomp filter might kill the process for it. In Docker, add --security-opt "
               "seccomp=unconfined";
    if (error == EACCES || error == EPERM)
        return "it is not permitted. Run sysctl kernel.perf_event_paranoid=2, or give the program "
               "CAP_PERFMON";
    return "this kernel or sandbox lacks what that takes. Record on Linux 5.9 or later, outside "
           "any sandbox";
}
