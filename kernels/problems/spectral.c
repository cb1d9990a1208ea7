/* A field goes through an FFT and two element-wise kernels, and back. Between those kernels the
 * spectrum's first element is set to 0, which takes away the field's mean. */
#include "kernels/harness/arrays.h"

#include <math.h>

static double mean;

static void prepare(void)
{
    size_t count = kp_problem.rows * kp_problem.columns;
    kp_problem.inputs[0] = kp_new_input(count, 1);
    kp_problem.output = kp_new_array(count);
    for (size_t i = 0; i < count; i++) {
        kp_set(&kp_problem.inputs[0], i, kp_get(&kp_problem.inputs[0], i) + 1);
        mean += kp_get(&kp_problem.inputs[0], i) / (double)count;
    }
}

static bool is_centred(size_t i)
{
    return fabs(kp_get(&kp_problem.output, i) + mean - kp_get(&kp_problem.inputs[0], i)) <
           (kp_problem.doubles ? 1e-9 : 1e-4);
}

static bool is_right(void)
{
    return kp_holds_for_all(kp_problem.rows * kp_problem.columns, is_centred);
}

KP_WORKLOAD(.name = "spectral", .summary = "one element written between kernels and FFTs",
            .dimensions = 2, .reference = "native", .size = "256x256", .type = "float64",
            .block = "256", .sizes = "64..4096:4", .steps = "launch,sync,read,transfer",
            .prepare = prepare, .is_right = is_right);
