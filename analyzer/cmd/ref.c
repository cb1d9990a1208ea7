#include "analyzer/cmd/command.h"

static int run(int argc, char **argv)
{
    (void)argc;
    return kp_fail("%s is not built yet", argv[0]);
}

const struct kp_command kp_ref_command = {
    "ref", "race a native kernel against the same work in each framework", "", run};
