#include "analyzer/cmd/command.h"
#include "analyzer/cmd/programs/install.h"
#include "analyzer/util/text.h"

#include <stdio.h>

static int run(int argc, char **argv)
{
    kp_read_option(&kp_env_command, argc, argv);
    KP_SCRATCH(scratch);
    const char *directory = kp_library_directory(&scratch);
    if (!directory)
        return KP_EXIT_BAD_INPUT;
    printf("export LD_LIBRARY_PATH=%s\"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\"\n",
           kp_shell_word(&scratch, directory));
    return KP_EXIT_DONE;
}

const struct kp_command kp_env_command = {
    .name = "env",
    .summary = "print the exports that make LD_PRELOAD=libkprobe.so resolve",
    .description = "Prints, for a POSIX shell, the exports that make LD_PRELOAD=libkprobe.so "
                   "resolve when kprobe is not installed for the whole system.",
    .examples = "eval \"$(kprobe env)\"",
    .run = run,
};
