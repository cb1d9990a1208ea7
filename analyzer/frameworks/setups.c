#include "analyzer/frameworks/setups.h"

#include "analyzer/frameworks/framework.h"
#include "analyzer/util/text.h"

static const struct kp_setup setups[] = {
    {KP_PARTS("^cublasCreate", "^cublasDestroy", "^cublasLtCreate", "^cublasLtDestroy",
              "=cusolverDnCreate", "=cusolverDnDestroy", "=cusolverSpCreate", "=cusolverSpDestroy",
              "=cusparseCreate", "=cusparseDestroy", "=cudnnCreate", "=cudnnDestroy"),
     "makes or destroys a library's handle",
     "Create the handle once, before the loop, and destroy it after." KP_HANDLE_CAVEAT},
    {KP_PARTS("^cufftPlan", "^cufftMakePlan", "^cufftXtMakePlan", "^cufftDestroy"),
     "makes or destroys an FFT plan", "Make one plan for each size, and keep it." KP_HANDLE_CAVEAT},
    {KP_PARTS("^cusparseSpSV_analysis", "^cusparseSpSM_analysis", "^cusparseSpMV_preprocess",
              "^cusparseSpMM_preprocess"),
     "analyses a sparse matrix",
     "Analyse it once and keep the descriptor. That holds only if the matrix does not change."},
    {KP_PARTS("^cudnnFindConvolution", "^cudnnBackendFinalize"), "has cuDNN plan an operation",
     "It does so for each new shape: pad and mask to a few fixed shapes."},
};

const struct kp_setup *kp_setup_in(const char *function)
{
    if (function && kp_has_prefix(function, "cu"))
        for (size_t i = 0; i < KP_COUNT(setups); i++)
            if (kp_contains_any(function, setups[i].functions))
                return &setups[i];
    return NULL;
}
