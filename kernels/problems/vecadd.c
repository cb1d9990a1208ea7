#include "kernels/harness/arrays.h"

static void prepare(void)
{
    kp_problem.inputs[0] = kp_new_input(kp_problem.rows, 1);
    kp_problem.inputs[1] = kp_new_input(kp_problem.rows, 2);
    kp_problem.output = kp_new_array(kp_problem.rows);
}

static bool is_sum(size_t i)
{
    return kp_get(&kp_problem.output, i) ==
           kp_get(&kp_problem.inputs[0], i) + kp_get(&kp_problem.inputs[1], i);
}

static bool is_right(void)
{
    return kp_holds_for_all(kp_problem.rows, is_sum);
}

KP_WORKLOAD(.name = "vecadd", .summary = "the sum of two vectors", .dimensions = 1,
            .reference = "native", .baselines = "threads,mpi", .size = "1e6", .type = "float32",
            .block = "256", .sizes = "10..1e8", .steps = "sync,launch,read,transfer",
            .streams = true, .prepare = prepare, .is_right = is_right);
