/* The size is samples by categories. The input is the cumulative distribution. */
#include "kernels/harness/arrays.h"
#include "kernels/harness/hash.h"

static void prepare(void)
{
    size_t categories = kp_problem.columns;
    if (categories > 1 << 24)
        kp_give_up("a float cannot tell more than 16,777,216 categories apart");
    kp_problem.inputs[0] = kp_new_array(categories);
    kp_problem.output = kp_new_array(kp_problem.rows);
    for (size_t i = 0; i < categories; i++) {
        double share = (double)(i + 1) / (double)categories;
        kp_set(&kp_problem.inputs[0], i, share * share);
    }
}

static bool is_its_category(size_t sample)
{
    double category = kp_get(&kp_problem.output, sample), uniform = kp_uniform((unsigned)sample);
    if (!(category >= 0 && category < (double)kp_problem.columns))
        return false;
    size_t at = (size_t)category;
    return uniform < kp_get(&kp_problem.inputs[0], at) &&
           (at == 0 || uniform >= kp_get(&kp_problem.inputs[0], at - 1));
}

static bool is_right(void)
{
    return kp_holds_for_all(kp_problem.rows, is_its_category);
}

KP_WORKLOAD(.name = "multinomial", .summary = "samples from a distribution: SAMPLESxCATEGORIES",
            .dimensions = 2, .reference = "native", .size = "1000000x1000", .type = "float32",
            .block = "256", .sizes = "1e2x1000,1e4x1000,1e6x1000,1e8x1000",
            .steps = "launch,sync,read,transfer", .prepare = prepare, .is_right = is_right);
