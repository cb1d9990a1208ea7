#include "analyzer/load/failure.h"

/* The errors that arise on the device and that every later call in the context repeats. No result
 * of another API has one of these numbers. */
static const struct {
    uint32_t result;
    const char *name;
} fatal_errors[] = {
    {226, "CONTAINED"},
    {700, "ILLEGAL_ADDRESS"},
    {702, "LAUNCH_TIMEOUT"},
    {710, "ASSERT"},
    {714, "HARDWARE_STACK_ERROR"},
    {715, "ILLEGAL_INSTRUCTION"},
    {716, "MISALIGNED_ADDRESS"},
    {717, "INVALID_ADDRESS_SPACE"},
    {718, "INVALID_PC"},
    {719, "LAUNCH_FAILED"},
    {721, "TENSOR_MEMORY_LEAK"},
    {911, "EXTERNAL_DEVICE"},
    {999, "UNKNOWN"},
};

static const char *name_of(uint32_t result)
{
    for (size_t i = 0; i < KP_COUNT(fatal_errors); i++)
        if (fatal_errors[i].result == result)
            return fatal_errors[i].name;
    return NULL;
}

void kp_note_failure(struct kp_call_record *first, const struct kp_call_record *call)
{
    if (name_of(call->result) && (!first->result || call->start < first->start))
        *first = *call;
}

/* A kernel's fault shows only at a later call, so it need not have been attached at that moment. */
static bool was_cupti_used(const struct kp_timeline *timeline)
{
    return kp_has_device_times(timeline) || kp_property(timeline, "cupti");
}

void kp_warn_of_failure(struct kp_timeline *timeline, const struct kp_call_record *first)
{
    if (first->result && was_cupti_used(timeline))
        kp_add_warning(timeline, "cuda-error",
                       "%s failed with CUDA_ERROR_%s, and kprobe's timing of the device may be the "
                       "cause. To tell, run again with KPROBE_MODE=host, and without kprobe: if "
                       "it also fails without, kprobe is not to blame",
                       timeline->functions.items[first->function].name ?: "a call",
                       name_of(first->result));
}
