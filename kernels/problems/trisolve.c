#include "kernels/harness/arrays.h"

#include <math.h>

/* The diagonal outweighs the rest of its row, so the solution is well conditioned. */
static void prepare(void)
{
    size_t size = kp_problem.rows;
    kp_problem.inputs[0] = kp_new_input(size * size, 1);
    kp_problem.inputs[1] = kp_new_input(size, 2);
    kp_problem.output = kp_new_array(size);
    for (size_t row = 0; row < size; row++)
        for (size_t column = row; column < size; column++)
            kp_set(&kp_problem.inputs[0], row * size + column, column == row ? (double)size : 0);
}

static bool is_solved(size_t row)
{
    return fabs(kp_row_times(&kp_problem.inputs[0], row, &kp_problem.output) -
                kp_get(&kp_problem.inputs[1], row)) < (kp_problem.doubles ? 1e-12 : 1e-4);
}

static bool is_right(void)
{
    return kp_holds_for_all(kp_problem.rows, is_solved);
}

KP_WORKLOAD(.name = "trisolve", .summary = "a dense lower triangular system", .dimensions = 1,
            .reference = "cublas", .size = "2048", .type = "float64", .block = "1",
            .sizes = "16..4096:4", .steps = "sync,launch,read", .prepare = prepare,
            .is_right = is_right);
