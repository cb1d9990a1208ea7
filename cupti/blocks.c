#include "cupti/blocks.h"

#include "cupti/attachment.h"
#include "cupti/callbacks.h"
#include "cupti/subscriber.h"
#include "preload/core/gate.h"
#include "preload/core/level.h"
#include "preload/core/session.h"
#include "preload/cuda/contexts.h"
#include "preload/cuda/describe.h"
#include "preload/cuda/driver.h"
#include "preload/cuda/handles.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const char variable[] = "CUDA_INJECTION64_PATH";

atomic_bool kp_late_awaits_driver;
static bool has_failed;

static bool has_driver_started(void)
{
    CUresult (*count_devices)(int *) = kp_driver_symbol("cuDeviceGetCount");
    return count_devices && count_devices(&(int){0}) == CUDA_SUCCESS;
}

/* It leaves the gate closed. An older driver can only be made to wait. */
static bool falls_idle(uint64_t patience)
{
    if (!kp_gate_close(patience) || kp_is_capture_open())
        return false;
    if (kp_is_late)
        kp_contexts_adopt_current();
    if (kp_contexts_can_be_watched())
        return kp_contexts_fall_idle(patience);
    CUresult (*synchronize)(void) = kp_driver_symbol("cuCtxSynchronize");
    synchronize();
    return true;
}

void kp_late_attach(void)
{
    /* Handles may have been used again, unseen. */
    kp_kernel_generation++;
    kp_stream_generation++;
    kp_callbacks_listen(true);
    if (kp_attachment == KP_RESTING)
        kp_attachment_time(0);
    else
        kp_subscriber_start();
    has_failed = kp_attachment != KP_TIMING;
}

static enum kp_block_step fail(char *problem, const char *why)
{
    snprintf(problem, PATH_MAX, "%s", why);
    return KP_BLOCK_FAILED;
}

static enum kp_block_step await_driver(char *problem)
{
    Dl_info self;
    if (!dladdr((void *)await_driver, &self) || !kp_claim_variable(variable, self.dli_fname))
        return fail(problem, "another tool has set CUDA_INJECTION64_PATH");
    kp_late_awaits_driver = true;
    return KP_BLOCK_DONE;
}

enum kp_block_step kp_cupti_begin_block(uint64_t patience, char *problem)
{
    has_failed = false;
    if (!has_driver_started())
        return kp_is_late ? await_driver(problem) : KP_BLOCK_DONE;
    kp_level_lock();
    bool is_idle = falls_idle(patience);
    if (is_idle && kp_is_late)
        kp_late_attach();
    kp_gate_open();
    kp_level_unlock();
    if (has_failed)
        return fail(problem, kp_attachment_problem);
    if (is_idle && kp_is_late)
        kp_session_start(KP_API_CUDA);
    return is_idle ? KP_BLOCK_DONE : KP_BLOCK_BUSY;
}

static bool is_alone(void)
{
    uint64_t before = kp_late_calls;
    nanosleep(&(struct timespec){.tv_nsec = KP_LATE_GRACE_NS}, NULL);
    return kp_late_calls == before && !kp_callbacks_are_open();
}

enum kp_block_step kp_cupti_end_block(uint64_t patience, bool is_last_try, char *problem)
{
    if (atomic_exchange(&kp_late_awaits_driver, false))
        unsetenv(variable);
    if (has_failed)
        return fail(problem, kp_attachment_problem);
    if (kp_is_late ? kp_attachment != KP_TIMING : !has_driver_started())
        return KP_BLOCK_DONE;
    kp_level_lock();
    bool is_idle = falls_idle(patience);
    if (kp_is_late && (is_idle || is_last_try))
        kp_attachment_leave(is_idle && is_alone());
    kp_gate_open();
    kp_level_unlock();
    return is_idle || is_last_try ? KP_BLOCK_DONE : KP_BLOCK_BUSY;
}
