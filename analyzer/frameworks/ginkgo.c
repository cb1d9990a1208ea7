#include "analyzer/frameworks/framework.h"

static const char check_later[] =
    "That is the solver's residual check, whose verdict it fetches in each iteration. If the "
    "number of iterations is known, stop by gko::stop::Iteration alone, and check the residual "
    "afterwards.";

static const char *const residual_check[] = {"residual_norm", "ResidualNorm", NULL};

static const struct kp_tip advice[] = {
    {"scalar-read", check_later, residual_check, .whole = true},
    {"scalar-access", check_later, residual_check, .whole = true},
    {0},
};

static const struct kp_known_loop loops[] = {
    {"/core/solver/", KP_PARTS("apply_dense_impl", "apply_impl"), "solver", "iteration"},
    {"/libginkgo", KP_PARTS("apply_dense_impl"), "solver", "iteration"},
    {0},
};

const struct kp_framework kp_ginkgo_framework = {
    .package = "ginkgo",
    .paths = KP_PARTS("/libginkgo"),
    .sources = KP_PARTS("/ginkgo/core/", "/ginkgo/cuda/", "/ginkgo/common/", "/ginkgo/include/",
                        "/ginkgo/devices/", "/ginkgo/accessor/", "/ginkgo/extensions/"),
    .graph.refusal =
        "Ginkgo launches them itself, and has no way to replay them. Many small "
        "systems can share launches in its batch solvers; otherwise there is no cheap fix.",
    .loops = loops,
    .advice = advice,
};
