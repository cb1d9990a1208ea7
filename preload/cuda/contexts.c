#include "preload/cuda/contexts.h"

#include "preload/core/recorder.h"
#include "preload/cuda/driver.h"

#include <cuda.h>
#include <sched.h>

enum {
    MOST_CONTEXTS = 64
};

/* Primary contexts are not here: the runtime can start them without a call that we see. */
static _Atomic uint64_t created[MOST_CONTEXTS];
static atomic_bool too_many;

static struct {
    CUresult (*count_devices)(int *);
    CUresult (*primary_state)(CUdevice, unsigned *, int *);
    CUresult (*retain)(CUcontext *, CUdevice);
    CUresult (*release)(CUdevice);
    CUresult (*current)(CUcontext *);
    CUresult (*push)(CUcontext);
    CUresult (*pop)(CUcontext *);
    CUresult (*create_event)(CUevent *, unsigned);
    CUresult (*record_event)(CUcontext, CUevent); /* from CUDA 12.5 */
    CUresult (*query_event)(CUevent);
    CUresult (*destroy_event)(CUevent);
} driver;

static bool replace(uint64_t old, uint64_t new)
{
    for (int i = 0; i < MOST_CONTEXTS; i++)
        if (atomic_compare_exchange_strong(&created[i], &(uint64_t){old}, new))
            return true;
    return false;
}

void kp_contexts_note(const struct kp_driver_call *row, const uint64_t *arguments)
{
    if (kp_starts_with(row->name, "cuCtxCreate") && !replace(0, *(const uint64_t *)arguments[0]))
        too_many = true;
    if (kp_starts_with(row->name, "cuCtxDestroy") || kp_same_name(row->name, "cuCtxDetach"))
        replace(arguments[0], 0);
}

#define FIND(field, name) (driver.field = (__typeof__(driver.field))kp_driver_symbol(name))

bool kp_contexts_can_be_watched(void)
{
    return !too_many &&
           (driver.record_event ||
            (FIND(count_devices, "cuDeviceGetCount") &&
             FIND(primary_state, "cuDevicePrimaryCtxGetState") &&
             FIND(retain, "cuDevicePrimaryCtxRetain") &&
             FIND(release, "cuDevicePrimaryCtxRelease_v2") && FIND(push, "cuCtxPushCurrent_v2") &&
             FIND(pop, "cuCtxPopCurrent_v2") && FIND(create_event, "cuEventCreate") &&
             FIND(query_event, "cuEventQuery") && FIND(destroy_event, "cuEventDestroy_v2") &&
             FIND(record_event, "cuCtxRecordEvent")));
}

static int count_devices(void)
{
    int count;
    return driver.count_devices(&count) == CUDA_SUCCESS ? count : 0;
}

static bool has_primary(CUdevice device)
{
    unsigned flags;
    int active;
    return driver.primary_state(device, &flags, &active) == CUDA_SUCCESS && active;
}

static bool is_primary(CUcontext context)
{
    bool found = false;
    for (CUdevice device = count_devices(); !found && device--;) {
        CUcontext primary;
        if (has_primary(device) && driver.retain(&primary, device) == CUDA_SUCCESS) {
            found = primary == context;
            driver.release(device);
        }
    }
    return found;
}

void kp_contexts_adopt_current(void)
{
    for (int i = 0; i < MOST_CONTEXTS; i++)
        created[i] = 0;
    CUcontext current;
    if (kp_contexts_can_be_watched() && FIND(current, "cuCtxGetCurrent") &&
        driver.current(&current) == CUDA_SUCCESS && current && !is_primary(current))
        created[0] = (uint64_t)current;
}

unsigned kp_contexts_count(void)
{
    unsigned count = 0;
    for (int i = 0; i < MOST_CONTEXTS; i++)
        count += created[i] != 0;
    for (CUdevice device = count_devices(); device--;)
        count += has_primary(device);
    return count;
}

static bool falls_idle(CUcontext context, uint64_t deadline)
{
    CUevent event;
    if (driver.push(context) != CUDA_SUCCESS)
        return false;
    CUresult result = driver.create_event(&event, CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS) {
        if ((result = driver.record_event(context, event)) == CUDA_SUCCESS)
            while ((result = driver.query_event(event)) == CUDA_ERROR_NOT_READY &&
                   kp_now() < deadline)
                sched_yield();
        driver.destroy_event(event);
    }
    driver.pop(&context);
    return result == CUDA_SUCCESS;
}

bool kp_contexts_fall_idle(uint64_t patience)
{
    uint64_t deadline = kp_now() + patience;
    bool idle = kp_contexts_can_be_watched();
    for (int i = 0; idle && i < MOST_CONTEXTS; i++)
        idle = !created[i] || falls_idle((CUcontext)created[i], deadline);
    for (CUdevice device = idle ? count_devices() : 0; idle && device--;) {
        CUcontext context;
        if (!has_primary(device))
            continue;
        if (driver.retain(&context, device) != CUDA_SUCCESS)
            return false;
        idle = falls_idle(context, deadline);
        driver.release(device);
    }
    return idle;
}
