/* The subcommands, and what they share. */
#pragma once

#include <getopt.h>

enum {
    KP_EXIT_DONE = 0,
    KP_EXIT_FAILED = 1, /* a budget or a threshold */
    KP_EXIT_BAD_INPUT = 2
};

struct kp_command {
    const char *name, *summary;
    const char *help;
    int (*run)(int argc, char **argv);
};

extern const struct kp_command kp_run_command, kp_report_command, kp_compare_command,
    kp_ref_command, kp_sweep_command, kp_check_command, kp_export_command, kp_calibrate_command,
    kp_doctor_command, kp_env_command;

/* Prints one line on stderr. */
void kp_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define kp_fail(...) (kp_note(__VA_ARGS__), KP_EXIT_BAD_INPUT)

/* As getopt_long, with `letters` beginning with ':' or "+:". It ends the process for --help and
 * for an option that is wrong. */
int kp_next_option(const struct kp_command *command, int argc, char **argv, const char *letters,
                   const struct option *options);
