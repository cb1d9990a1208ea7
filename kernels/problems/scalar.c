#include "kernels/harness/arrays.h"

static void prepare(void)
{
    kp_problem.inputs[0] = kp_new_array(1);
    kp_problem.output = kp_new_array(1);
    kp_set(&kp_problem.inputs[0], 0, 1.5);
}

static bool is_right(void)
{
    return kp_get(&kp_problem.output, 0) == kp_get(&kp_problem.inputs[0], 0);
}

KP_WORKLOAD(.name = "scalar", .summary = "one value on the device, read or written from the host",
            .reference = "native", .size = "1", .type = "float32", .block = "1", .steps = "get,set",
            .prepare = prepare, .is_right = is_right);
