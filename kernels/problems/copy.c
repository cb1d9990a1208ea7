#include "kernels/harness/arrays.h"

#include <string.h>

static void prepare(void)
{
    kp_problem.inputs[0] = kp_new_input(kp_problem.rows, 1);
    kp_problem.output = kp_new_array(kp_problem.rows);
}

static bool is_right(void)
{
    return !memcmp(kp_problem.output.host, kp_problem.inputs[0].host, kp_problem.output.bytes);
}

KP_WORKLOAD(.name = "copy", .summary = "a copy within the device: its memory's bandwidth",
            .dimensions = 1, .reference = "native", .size = "1e8", .type = "float32", .block = "1",
            .sizes = "1e3..1e8", .steps = "launch,sync,read,transfer", .streams = true,
            .prepare = prepare, .is_right = is_right);
