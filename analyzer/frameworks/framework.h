/* What is known of each library that programs use the GPU through.
 *
 * To add one, define its `struct kp_framework` in a file of its own, and name it in KP_FRAMEWORKS.
 * Any field may be left out.
 */
#pragma once

#include "analyzer/frameworks/accesses.h"
#include "analyzer/frameworks/caveats.h"
#include "analyzer/util/text.h"

/* The first that owns a path has it. */
/* clang-format off */
#define KP_FRAMEWORKS(EACH) \
    EACH(taichi) EACH(cupy) EACH(numba) EACH(pytorch) EACH(triton) EACH(jax) EACH(cuda_jl) \
    EACH(opencl) EACH(pyopencl) EACH(transformers) EACH(vulkan) EACH(opengl) EACH(kokkos) EACH(ginkgo)
/* clang-format on */

/* It replaces the advice of the rule whose wording has this topic. The first that fits is given. */
struct kp_tip {
    const char *topic, *text;
    const char *const *seen; /* unless NULL, a file or function on the stack must be among these */
    bool whole;              /* the fix also ends all that the line does beneath those */
    bool setting;            /* one change, made elsewhere, mends every such line */
    bool rewrites;           /* the statement, which must be the user's */
    bool hopeless;           /* it says that there is no cheap fix */
};

/* Where a launch converts its arguments. */
struct kp_conversion {
    const char *const *launcher; /* files */
    const char *const *foreign;  /* functions that only another library's arrays reach */
    const char *const *any;      /* and those that are merely slower for them */
    const char *const *itself;   /* likewise, but not in what they call */
};

/* A kernel of one block that reads or writes one value. `match` marks the calls around its launch.
 */
struct kp_accessor {
    const char *name;
    void (*match)(struct kp_matcher *matcher, ptrdiff_t launch);
};

/* Code of the framework's that does something other than dispatch. */
struct kp_known_code {
    const char *path;
    bool waits;         /* for a thread of the framework's, to which it has handed work */
    const char *advice; /* on a stall in it, or NULL */
};

/* A loop of the framework's that users have a word for. */
struct kp_known_loop {
    const char *path;
    const char *const *functions;
    const char *name, *unit;
    const char *lead; /* what leads up to the end of its first iteration, or NULL */
};

/* Names and paths are parts of them, as kp_contains_any takes them. Lists end with a zeroed entry.
 */
struct kp_framework {
    const char *name;    /* as a trace's "framework" property gives it */
    const char *package; /* as users import it, if not all of its paths show that */
    const char *const *paths;
    const char *const
        *sources;         /* of its C++, which may be inlined into the program or linked with it */
    const char *examples; /* part of the path of the programs that come with it */
    bool (*generated)(const char *file); /* whether it wrote this Python file */
    const char *core; /* the part of a native module's path that follows the framework's root */
    enum kp_api api;  /* whose calls are its own, unless their stacks show another framework */
    const char *const *kernels; /* they give it away in another profiler's trace */

    bool bare;              /* the program makes its driver calls itself */
    bool pools_each_launch; /* its asynchronous allocations are not the user's to change */
    bool stages_uploads;    /* through a buffer of its own, which hides the host's address */

    bool waits_around_copies; /* the waits on either side of a scalar's copy are part of that access
                               */
    bool launches_for_operators; /* even `a > b` on two of its scalars is a kernel */

    const char *const *compiler; /* its Python files and functions that run only to compile */

    /* The Python function by which a call goes, and does all its work, until it is cached. */
    const char *uncached;

    const struct kp_accessor *accessors;
    /* Marks an access that opens with this blocking allocation of a scalar's size, if there is one.
     */
    void (*match_allocation)(struct kp_matcher *matcher, ptrdiff_t allocation);

    /* Whether a copy of a scalar's size, made under this Python function, is an access to an array.
     */
    enum kp_role (*role_of_copy)(const struct kp_position *innermost);

    /* The framework's own way to a graph, which covers only the launches under `body`. It is for
     * a loop in `file`, which is not the user's to capture; with no file, for any that has some. */
    struct {
        const char *file, *body, *advice;
    } graph;

    const struct kp_known_code *known;
    const struct kp_known_loop *loops;
    const struct kp_tip *advice;
    const struct kp_tip *kernel_advice; /* on a hot kernel whose symbol is `seen`; no topics */
    /* Kernels that only prepare the user's, each with the one before it, and how to do without. */
    struct kp_tip bookkeeping;
    struct kp_conversion conversion;
    const char *const *uncaptured; /* native libraries that it refuses to call during a capture */
    /* A variable that keeps it from taking most of the GPU's memory, which a twin would copy. */
    struct {
        const char *name, *value;
    } lean_memory;
    const char *no_work; /* why a program that uses it may launch nothing */
};

#define KP_DECLARE_FRAMEWORK(name) extern const struct kp_framework kp_##name##_framework;
KP_FRAMEWORKS(KP_DECLARE_FRAMEWORK)

enum {
#define KP_NUMBER_FRAMEWORK(name) kp_##name##_number,
    KP_FRAMEWORKS(KP_NUMBER_FRAMEWORK) KP_FRAMEWORK_COUNT
};

extern const struct kp_framework *const kp_frameworks[KP_FRAMEWORK_COUNT];

#define KP_EACH_FRAMEWORK(framework)                                             \
    for (const struct kp_framework *const *listed = kp_frameworks, *(framework); \
         listed < kp_frameworks + KP_FRAMEWORK_COUNT && ((framework) = *listed); listed++)

/* The site's framework; if it has none, one that stands for the program calling CUDA itself. */
const struct kp_framework *kp_framework_of_site(const struct kp_site *site);

/* The one that another profiler's trace is of, or NULL. */
const struct kp_framework *kp_framework_of_trace(const struct kp_timeline *timeline);

/* What any framework knows of this Python file, which may be NULL; or NULL. */
const struct kp_known_code *kp_known_code_in(const char *file);

/* What any framework knows of a loop at this position, or NULL. */
const struct kp_known_loop *kp_known_loop_at(const struct kp_position *position);

/* Why a program that was meant to use the GPU may have left nothing. */
extern const char kp_empty_capture_causes[];
