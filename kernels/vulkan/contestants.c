#include "kernels/vulkan/backend.h"

#include "kernels/spirv/shaders.h"

enum {
    MOST_GROUPS = 65535 /* in a row, on any device */
};

#define USE(name, width, height)                                            \
    kp_vulkan_use(#name, kp_problem.doubles ? name##_double : name##_float, \
                  kp_problem.doubles ? sizeof name##_double : sizeof name##_float, width, height)

static void use_empty(void)
{
    USE(empty, kp_block_size(), 1);
}

static void use_vecadd(void)
{
    USE(vecadd, kp_block_size(), 1);
}

static void use_matvec(void)
{
    USE(matvec, kp_block_size(), 1);
}

static void use_matmul(void)
{
    USE(matmul, kp_problem.block[0], kp_problem.block[1]);
}

static void launch_one(void)
{
    kp_vulkan_launch(1, 1);
}

static void launch_rows(void)
{
    size_t groups = kp_blocks_for(kp_problem.rows, kp_block_size());
    size_t height = kp_blocks_for(groups, MOST_GROUPS);
    kp_vulkan_launch(kp_blocks_for(groups, height), height);
}

static void launch_square(void)
{
    kp_vulkan_launch(kp_blocks_for(kp_problem.rows, kp_problem.block[0]),
                     kp_blocks_for(kp_problem.rows, kp_problem.block[1]));
}

KP_CONTESTANT(empty, "empty", "vulkan", "Vulkan from C", &kp_vulkan, NULL, use_empty, launch_one);
KP_CONTESTANT(scalar, "scalar", "vulkan", "Vulkan from C, a copy and a wait", &kp_vulkan, NULL,
              kp_vulkan_read_input, NULL);
KP_CONTESTANT(vecadd, "vecadd", "vulkan", "Vulkan from C, an invocation per element", &kp_vulkan,
              NULL, use_vecadd, launch_rows);
KP_CONTESTANT(matvec, "matvec", "vulkan", "Vulkan from C, an invocation per row", &kp_vulkan, NULL,
              use_matvec, launch_rows);
KP_CONTESTANT(matmul, "matmul", "vulkan", "Vulkan from C, an invocation per element", &kp_vulkan,
              NULL, use_matmul, launch_square);
