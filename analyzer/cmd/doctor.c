#include "analyzer/cmd/command.h"

static int run(int argc, char **argv)
{
    (void)argc;
    return kp_fail("%s is not built yet", argv[0]);
}

const struct kp_command kp_doctor_command = {"doctor", "check that this machine is ready to record",
                                             "", run};
