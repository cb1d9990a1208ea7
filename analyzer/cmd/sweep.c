#include "analyzer/cmd/command.h"

static int run(int argc, char **argv)
{
    (void)argc;
    return kp_fail("%s is not built yet", argv[0]);
}

const struct kp_command kp_sweep_command = {
    "sweep", "run over sizes or block shapes, and find the crossovers", "", run};
