/* Host arrays of the problem's real type. */
#pragma once

#include "kernels/harness/harness.h"

void *kp_allocate(size_t bytes);

/* Zeroed. */
struct kp_array kp_new_array(size_t count);

/* Filled with eighths from -1 to 1. Sums of their products are exact even in single precision, in
 * whatever order they are taken, so a result can be held to equality. */
struct kp_array kp_new_input(size_t count, uint32_t seed);

static inline double kp_get(const struct kp_array *array, size_t index)
{
    return kp_problem.doubles ? ((const double *)array->host)[index]
                              : ((const float *)array->host)[index];
}

static inline void kp_set(const struct kp_array *array, size_t index, double value)
{
    if (kp_problem.doubles)
        ((double *)array->host)[index] = value;
    else
        ((float *)array->host)[index] = (float)value;
}

/* Whether the test holds of every index below `count`. It is called from several threads. */
bool kp_holds_for_all(size_t count, bool (*test)(size_t index));

/* One row of a matrix, whose rows are as long as the vector, times that vector. */
double kp_row_times(const struct kp_array *matrix, size_t row, const struct kp_array *vector);
