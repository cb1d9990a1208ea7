#include "analyzer/frameworks/framework.h"

static const struct kp_tip advice[] = {
    {"scalar-read",
     "The solver fetches its residual check's verdict in each iteration. If the number of "
     "iterations is "
     "known, stop by gko::stop::Iteration alone, and check the residual afterwards.",
     KP_PARTS("residual_norm", "ResidualNorm"), .whole = true},
    {0},
};

const struct kp_framework kp_ginkgo_framework = {
    .package = "ginkgo",
    .paths = KP_PARTS("/libginkgo"),
    .sources = KP_PARTS("/ginkgo/core/", "/ginkgo/cuda/", "/ginkgo/common/", "/ginkgo/include/",
                        "/ginkgo/devices/", "/ginkgo/accessor/", "/ginkgo/extensions/"),
    .advice = advice,
};
