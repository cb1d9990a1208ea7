#include "analyzer/cmd/help.h"

#include "analyzer/render/page.h"
#include "analyzer/util/text.h"

#include <locale.h>
#include <string.h>

const struct kp_command *const kp_commands[] = {
    &kp_run_command,       &kp_report_command,
    &kp_native_command,    &kp_compare_command,
    &kp_ref_command,       &kp_sweep_command,
    &kp_check_command,     &kp_export_command,
    &kp_calibrate_command, &kp_doctor_command,
    &kp_env_command,       &kp_completion_command,
    &kp_manual_command,    NULL,
};

static void print_usage(FILE *out)
{
    KP_SCRATCH(scratch);
    struct kp_page page = kp_page_for(out);
    kp_print_paragraph(&page, "", "kprobe " KP_PURPOSE ".");
    fputs("\nusage: kprobe COMMAND [ARGUMENTS]\n\n", out);
    KP_EACH_COMMAND (command)
        kp_print_paragraph(&page, kp_format(&scratch, "  %-12s", (*command)->name),
                           (*command)->summary);
    fputs("\nExamples:\n"
          "  kprobe run -- python sim.py\n"
          "  LD_PRELOAD=libkprobe.so python sim.py && kprobe report kprobe-python-*.kpt\n\n",
          out);
    kp_print_paragraph(&page, "",
                       "kprobe COMMAND --help tells more, and kprobe --version gives the version.");
}

/* The command of this name, or NULL after saying what may have been meant. */
static const struct kp_command *find_command(const char *name)
{
    KP_SCRATCH(scratch);
    kp_words known = kp_split(&scratch, "help --help --version", " ");
    KP_EACH_COMMAND (command) {
        if (strcmp(name, (*command)->name) == 0)
            return *command;
        kp_add_word(&scratch, &known, (*command)->name);
    }
    const char *hint = "; see kprobe --help";
    if (kp_has_suffix(name, ".kpt"))
        hint = "; to read a trace, use kprobe report";
    else if (kp_has_prefix(name, "python") || strchr(name, '/') || !strcmp(name, "record") ||
             !strcmp(name, "profile"))
        hint = "; to record a program, use kprobe run -- PROGRAM...";
    kp_note("unknown command '%s'%s", name, kp_suggest(&scratch, name, &known, hint));
    return NULL;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    if (argc < 2) {
        print_usage(stderr);
        return KP_EXIT_BAD_INPUT;
    }
    bool wants_help = !strcmp(argv[1], "help");
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || (wants_help && argc == 2)) {
        print_usage(stdout);
        return KP_EXIT_DONE;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("kprobe " KP_VERSION);
        return KP_EXIT_DONE;
    }
    const struct kp_command *command = find_command(argv[wants_help ? 2 : 1]);
    if (!command)
        return KP_EXIT_BAD_INPUT;
    if (!wants_help)
        return command->run(argc - 1, argv + 1);
    kp_print_help(stdout, command);
    return KP_EXIT_DONE;
}
