/* The subcommands, and what they share.
 *
 * A command describes itself once. Its parser, its --help, the manual page and the shells'
 * completions all come from that description.
 */
#pragma once

#include <getopt.h>

enum {
    KP_EXIT_DONE = 0,
    KP_EXIT_FAILED = 1, /* a budget or a threshold */
    KP_EXIT_BAD_INPUT = 2
};

/* A kind of word is a placeholder in capitals, or the allowed words joined by '|'. The shells
 * complete FILE, TRACE, DIR, PROGRAM and allowed words. A value in brackets is optional: only one
 * that follows a '=' is in `optarg`. */

struct kp_option {
    const char *name;  /* without dashes */
    int key;           /* a letter other than h; in lower case, it is also the short form */
    const char *value; /* a kind of word; NULL for a flag */
    const char *help;  /* NULL for an option that only kprobe itself passes */
};

struct kp_command {
    const char *name, *summary;
    const char *usage;       /* what follows "kprobe NAME", with one form on each line */
    const char *description; /* a paragraph on each line; they are wrapped when shown */
    const char *operands;    /* a kind of word, or NULL for none. The options end at a PROGRAM. */
    const struct kp_option *options; /* ends with {0}; may be NULL */
    const char *examples;            /* a command on each line */
    int (*run)(int argc, char **argv);
};

extern const struct kp_command kp_run_command, kp_report_command, kp_native_command,
    kp_compare_command, kp_ref_command, kp_sweep_command, kp_check_command, kp_export_command,
    kp_calibrate_command, kp_doctor_command, kp_env_command, kp_completion_command,
    kp_manual_command;

extern const struct kp_command *const kp_commands[]; /* ends with NULL */

#define KP_EACH_COMMAND(command) \
    for (const struct kp_command *const *(command) = kp_commands; *(command); (command)++)

#define KP_EACH_OPTION(option, command)                                                     \
    for (const struct kp_option *(option) = (command)->options; (option) && (option)->name; \
         (option)++)

/* Prints one line on stderr. */
void kp_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define kp_fail(...) (kp_note(__VA_ARGS__), KP_EXIT_BAD_INPUT)

/* The next option's key, with its value in `optarg`; or 0, with the operands from `optind` on. It
 * ends the process for --help, a wrong option, a value that is not among the allowed words, and an
 * operand to a command that takes none. */
int kp_read_option(const struct kp_command *command, int argc, char **argv);
