#include "analyzer/cmd/command.h"
#include "analyzer/cmd/install.h"
#include "analyzer/util/text.h"

#include <stdio.h>

static int run(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    kp_next_option(&kp_env_command, argc, argv, ":h", options);
    if (optind < argc)
        return kp_fail("env takes no arguments");

    KP_SCRATCH(scratch);
    const char *directory = kp_library_directory(&scratch);
    if (!directory)
        return KP_EXIT_BAD_INPUT;
    printf("export LD_LIBRARY_PATH=%s\"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\"\n",
           kp_shell_word(&scratch, directory));
    return KP_EXIT_DONE;
}

const struct kp_command kp_env_command = {
    "env",
    "print the exports that make LD_PRELOAD=libkprobe.so resolve",
    "usage: eval \"$(kprobe env)\"\n"
    "\n"
    "Prints the exports that make LD_PRELOAD=libkprobe.so resolve in a POSIX shell.\n",
    run,
};
