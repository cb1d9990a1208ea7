#include "analyzer/frameworks/framework.h"

#include <string.h>

enum {
    CACHE_KEY_LENGTH = 52
};

/* Wherever its cache is, Inductor names a file by a hash in base 32, in a folder named after that.
 */
static bool is_inductor_code(const char *file)
{
    const char *name = basename(file);
    return strstr(file, "/torchinductor_") ||
           (name - file >= 3 &&
            strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == CACHE_KEY_LENGTH &&
            strcmp(name + CACHE_KEY_LENGTH, ".py") == 0 && strncmp(name - 3, name + 1, 2) == 0);
}

static const struct kp_tip advice[] = {
    {"scalar-read",
     "PyG normalises the graph at each call: give the layers cached=True, if the edges never "
     "change.",
     KP_PARTS("=gcn_norm"), .whole = true, .setting = true},
    {"scalar-read",
     "A boolean mask, like nonzero(), reads its count back. Keep the shape: use torch.where(mask, "
     "x, 0), if what follows is not changed by zeros.",
     KP_PARTS("nonzero_cuda", "^aten::nonzero", "masked_select"), .whole = true, .rewrites = true},
    {"scalar-read",
     "Each distribution checks its arguments: pass validate_args=False, or call "
     "Distribution.set_default_validate_args(False) once.",
     KP_PARTS("torch/distributions/distribution.py", "=_validate_sample"), .whole = true,
     .setting = true},
    {"scalar-read", "The optimiser reads that: pass it fused=True, which keeps it on the device.",
     KP_PARTS("torch/optim/", "=_maybe_opt_step")},
    {"scalar-read",
     "Keep it a tensor (torch.where for `if`), and read it every so many steps." KP_LATE_CAVEAT},
    {"scalar-write",
     "Use .fill_(value); if the value does not change, create the tensor once, outside the loop."},
    {"sync-in-loop",
     "Call torch.cuda.synchronize() once, after the loop; time with CUDA events." KP_WAIT_CAVEAT},
    {"alloc-in-loop", "Keep torch.cuda.empty_cache() out of the loop, so that memory is reused.",
     KP_PARTS("^empty_cache")},
    {"alloc-in-loop",
     "PyTorch or a library under it gives memory back. If memory is short, use smaller batches."},
    {"recompile",
     "Mark the shapes that change as dynamic; TORCH_LOGS=recompiles says why it compiles.",
     KP_PARTS("torch/_dynamo/", "torch/_inductor/")},
    {"recompile", "New shapes or types can need new kernels: pad and mask to a few fixed shapes."},
    {"round-trip-copy", "Call .cuda() before the loop and .cpu() after it." KP_RESIDENT_CAVEAT},
    {"pageable-copy", "Pin it: copy_ with one pin_memory() tensor, or pin_memory=True if a "
                      "DataLoader makes it." KP_PINNED_CAVEAT},
    {"blocking-upload",
     "Pin it, and pass non_blocking=True to .to() or .copy_()." KP_PINNED_CAVEAT},
    {"redundant-call",
     "Call mem_get_info() and the like once, before the loop, if no step acts on a fresh answer."},
    {"launch-bound",
     "Capture them with torch.cuda.graph and replay that; an optimiser needs capturable=True. "
     "(torch.compile's graphs cover only what it compiles.)" KP_GRAPH_CAVEAT},
    {"device-gaps", "The host is ahead; the GPU pauses between kernels. Use torch.compile."},
    {"small-grid", "Batch independent inputs into each operation."},
    {"cold-measurement",
     "Time it with torch.utils.benchmark.Timer, which warms up first." KP_RERUN_CAVEAT},
    {0},
};

static const struct kp_tip kernel_advice[] = {
    {.text = "It multiplies float32 without the tensor cores. "
             "torch.set_float32_matmul_precision(\"high\") uses them, if products good to three "
             "digits will do.",
     .seen = KP_PARTS("^ampere_sgemm", "^sm80_xmma_gemm_f32f32_f32f32", "cutlass_80_simt_sgemm")},
    {0},
};

static const char collective[] = "A collective on the host includes waiting for the slowest rank. "
                                 "With a GPU for each rank, use NCCL.";

static const struct kp_known_code known[] = {
    {"torch/autograd/__init__.py", .waits = true},
    {"torch/distributed/distributed_c10d.py", .waits = true, collective},
    {"torch/distributed/c10d_logger.py", .advice = collective},
    {"torch/utils/data/", .advice = "Give the DataLoader num_workers, or more of them (an "
                                    "IterableDataset must then split its data among them)."},
    {0},
};

const struct kp_framework kp_pytorch_framework = {
    .name = "pytorch",
    .package = "torch",
    .generated = is_inductor_code,
    .paths = KP_PARTS("-packages/torch/", "/libtorch_", "/torchinductor_", "^torch/"),
    .core = "lib/libtorch_python",
    .kernels = KP_PARTS("at::native::", "2at6native"),
    .launches_for_operators = true,
    .compiler =
        KP_PARTS("=compile_inner", "=compile_fx", "=bw_compiler", "=autotune_to_one_config"),
    .graph = {NULL, "torch/_inductor/",
              "Give torch.compile mode=\"reduce-overhead\", which replays its kernels as a graph. "
              "Each replay overwrites the last one's outputs: clone any that you keep."},
    .known = known,
    .advice = advice,
    .kernel_advice = kernel_advice,
};
