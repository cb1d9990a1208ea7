#include "analyzer/cmd/command.h"

static int run(int argc, char **argv)
{
    (void)argc;
    return kp_fail("%s is not built yet", argv[0]);
}

const struct kp_command kp_check_command = {"check", "hold a trace to budgets per step", "", run};
