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
    {KP_PARTS("^cudnnBackendFinalize"), "has cuDNN plan an operation",
     "It does so for each new shape: pad and mask to a few fixed shapes."},
    {KP_PARTS("^cudnnFindConvolution"), "has cuDNN time its algorithms",
     "Keep the choice for each shape, or ask cuDNN's heuristics for one.", .tunes = true},
    {KP_PARTS("time_sorted_plan", "generate_and_filter_plans"), "has cuDNN time its algorithms",
     "It does so for each new shape: set torch.backends.cudnn.benchmark = False, or pad and mask "
     "to a few fixed shapes.",
     .tunes = true},
    {KP_PARTS("=_bench"), "has Triton time its configurations",
     "It does so for each new value of the autotuner's key: take what changes out of the key, or "
     "round it.",
     "triton/runtime/autotuner.py", true},
    {KP_PARTS("^curandCreateGenerator", "^curandDestroyGenerator", "^curandGenerateSeeds"),
     "makes or destroys a random generator",
     "Create and seed it once, before the loop; its numbers then run on from step to step."},
};

const struct kp_setup *kp_setup_in(const struct kp_position *position)
{
    for (size_t i = 0; position->function && i < KP_COUNT(setups); i++)
        if (kp_contains_any(position->function, setups[i].functions) &&
            (!setups[i].file || (position->file && strstr(position->file, setups[i].file))))
            return &setups[i];
    return NULL;
}
