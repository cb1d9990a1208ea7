#include "kernels/harness/arrays.h"

static void prepare(void)
{
    size_t count = kp_problem.rows * kp_problem.rows;
    kp_problem.inputs[0] = kp_new_input(count, 1);
    kp_problem.inputs[1] = kp_new_input(count, 2);
    kp_problem.output = kp_new_array(count);
}

/* (AB)x must equal A(Bx), which tests every element without a whole product on the CPU. No part of
 * x is 0, and each is a whole number, so that Bx is exact too. */
static bool is_right(void)
{
    size_t size = kp_problem.rows;
    struct kp_array x = kp_new_input(size, 3), halfway = kp_new_array(size);
    for (size_t i = 0; i < size; i++)
        kp_set(&x, i, 8 * kp_get(&x, i) + 9);
    for (size_t row = 0; row < size; row++)
        kp_set(&halfway, row, kp_row_times(&kp_problem.inputs[1], row, &x));
    for (size_t row = 0; row < size; row++)
        if (kp_row_times(&kp_problem.output, row, &x) !=
            kp_row_times(&kp_problem.inputs[0], row, &halfway))
            return false;
    return true;
}

KP_WORKLOAD(.name = "matmul", .summary = "the product of two square matrices, naively",
            .dimensions = 1, .reference = "native", .size = "1024", .type = "float32",
            .block = "16x16", .sizes = "16..4096:4", .steps = "read,launch,sync,transfer",
            .prepare = prepare, .is_right = is_right);
