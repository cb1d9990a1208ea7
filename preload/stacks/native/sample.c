#include "preload/stacks/native/sample.h"

uint32_t kp_native_sample(const struct kp_sample_record *sample, bool has_moved)
{
    (void)sample, (void)has_moved;
    return 0;
}

void kp_native_sample_release(uint32_t thread)
{
    (void)thread;
}
