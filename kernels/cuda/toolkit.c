#include "kernels/cuda/toolkit.h"

#define REMEDY "install the CUDA toolkit, or put the library's folder in LD_LIBRARY_PATH"

struct kp_library kp_cublas = {{"libcublas.so.13", "libcublas.so.12"}, REMEDY, NULL};
struct kp_library kp_cusparse = {{"libcusparse.so.12"}, REMEDY, NULL};
struct kp_library kp_cufft = {{"libcufft.so.12", "libcufft.so.11"}, REMEDY, NULL};

const void *kp_scalar(bool one)
{
    static const float floats[] = {0, 1};
    static const double doubles[] = {0, 1};
    return kp_problem.doubles ? (const void *)&doubles[one] : &floats[one];
}
