#include "analyzer/cmd/command.h"

#include "analyzer/util/memory.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>

static const struct kp_command *const commands[] = {
    &kp_run_command,    &kp_report_command, &kp_compare_command, &kp_ref_command,
    &kp_sweep_command,  &kp_check_command,  &kp_export_command,  &kp_calibrate_command,
    &kp_doctor_command, &kp_env_command,
};

static void print_usage(FILE *out)
{
    fputs("usage: kprobe COMMAND [ARGUMENTS]\n\n", out);
    for (size_t i = 0; i < KP_COUNT(commands); i++)
        fprintf(out, "  %-11s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nTo record without this command: LD_PRELOAD=libkprobe.so PROGRAM...\n"
          "kprobe COMMAND --help tells more.\n",
          out);
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    if (argc < 2) {
        print_usage(stderr);
        return KP_EXIT_BAD_INPUT;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_usage(stdout);
        return KP_EXIT_DONE;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("kprobe " KP_VERSION);
        return KP_EXIT_DONE;
    }
    for (size_t i = 0; i < KP_COUNT(commands); i++)
        if (!strcmp(argv[1], commands[i]->name))
            return commands[i]->run(argc - 1, argv + 1);
    return kp_fail("unknown command '%s'; see kprobe --help", argv[1]);
}
