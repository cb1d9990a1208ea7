#include "kernels/harness/harness.h"
#include "kernels/harness/team.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_ADD(real)                                                           \
    static void add_##real(size_t first, size_t end, const void *unused)           \
    {                                                                              \
        (void)unused;                                                              \
        const real *a = kp_problem.inputs[0].host, *b = kp_problem.inputs[1].host; \
        real *restrict sum = kp_problem.output.host;                               \
        for (size_t i = first; i < end; i++)                                       \
            sum[i] = a[i] + b[i];                                                  \
    }
// NOLINTEND(bugprone-macro-parentheses)
DEFINE_ADD(float)
DEFINE_ADD(double)

static void launch(void)
{
    kp_share_out(kp_problem.rows, kp_problem.doubles ? add_double : add_float, NULL);
}

static const struct kp_backend in_place;

KP_CONTESTANT(threads, "vecadd", "threads", "C on the CPU, a thread per core", &in_place, NULL,
              NULL, launch);
