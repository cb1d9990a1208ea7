#include "kernels/harness/harness.h"

KP_WORKLOAD(.name = "empty", .summary = "a kernel that does nothing: the price of a launch",
            .reference = "native", .size = "1", .type = "float32", .block = "1",
            .steps = "launch,sync");
