#include "analyzer/frameworks/framework.h"

static const struct kp_tip advice[] = {
    {"scalar-read",
     "XLA reads back the condition of each lax.while_loop and lax.cond. Only a loop of known "
     "length (lax.scan) has none, so there is no cheap fix.",
     KP_PARTS("^ExecuteThunks"), .hopeless = true},
    {"scalar-read",
     "Keep it inside jit (lax.cond, lax.while_loop); fetch every so many steps." KP_LATE_CAVEAT},
    {"scalar-write",
     "If the value does not change, close over it or jax.device_put it once, outside the loop."},
    {"sync-in-loop", "Call block_until_ready() once, on the last result, if no step overwrites a "
                     "NumPy array that an earlier one was given."},
    {"alloc-in-loop", "Leave XLA_PYTHON_CLIENT_ALLOCATOR at its default, which pools memory."},
    {"recompile", "Call jit once, pass what changes as arguments, and pad and mask to fixed "
                  "shapes; see JAX_LOG_COMPILES=1."},
    {"round-trip-copy",
     "Keep it a jax.Array; NumPy functions bring it to the host, and those of jax.numpy do not."},
    {"pageable-copy",
     "If the data does not change, move it once with jax.device_put, outside the loop."},
    {"many-uploads",
     "Each NumPy argument goes up at each call. If one does not change, move it once "
     "with jax.device_put. Stack the others in one array."},
    {"launch-bound",
     "Put the whole step under one jax.jit, and the loop in lax.scan." KP_JIT_CAVEAT},
    {"device-gaps", "The host is ahead; the GPU pauses between kernels. Put more under one "
                    "jax.jit." KP_JIT_CAVEAT},
    {"small-grid", "Batch independent inputs into each operation, with jax.vmap."},
    {"cold-measurement", "Call it once with block_until_ready() before timing."},
    {0},
};

static const struct kp_known_code known[] = {
    {"flax/nnx/",
     .advice = "Flax walks the model's objects at each call. Call nnx.split() once, and pass the "
               "state through a jax.jit function that begins with nnx.merge()."},
    {0},
};

const struct kp_framework kp_jax_framework = {
    .package = "jax",
    .paths = KP_PARTS("-packages/jax/", "-packages/jaxlib/", "-packages/jax_"),
    .compiler = KP_PARTS("jax/_src/compiler.py", "=_cached_lowering_to_hlo"),
    .uncached = "cache_miss",
    .lean_memory = {"XLA_PYTHON_CLIENT_PREALLOCATE", "false"},
    .known = known,
    .advice = advice,
};
