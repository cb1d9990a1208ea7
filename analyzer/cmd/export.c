#include "analyzer/cmd/command.h"

static int run(int argc, char **argv)
{
    (void)argc;
    return kp_fail("%s is not built yet", argv[0]);
}

const struct kp_command kp_export_command = {
    "export", "write a trace for a timeline viewer or for SQL", "", run};
