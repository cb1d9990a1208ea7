#include "kernels/harness/arrays.h"

static void prepare(void)
{
    kp_problem.inputs[0] = kp_new_input(kp_problem.rows * kp_problem.columns, 1);
    kp_problem.inputs[1] = kp_new_input(kp_problem.columns, 2);
    kp_problem.output = kp_new_array(kp_problem.rows);
}

static bool is_product(size_t row)
{
    return kp_get(&kp_problem.output, row) ==
           kp_row_times(&kp_problem.inputs[0], row, &kp_problem.inputs[1]);
}

static bool is_right(void)
{
    return kp_holds_for_all(kp_problem.rows, is_product);
}

KP_WORKLOAD(.name = "matvec", .summary = "a matrix times a vector", .dimensions = 2,
            .reference = "native", .size = "512x1024", .type = "float32", .block = "8",
            .sizes = "16..16384:4", .steps = "read,launch,sync,transfer", .streams = true,
            .prepare = prepare, .is_right = is_right);
