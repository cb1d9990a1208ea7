#include "analyzer/cmd/help.h"

#include <string.h>

struct entry {
    const char *term, *meaning;
};

static const struct entry variables[] = {
    {"KPROBE_OUTPUT",
     "The directory for traces, made if missing. By default, where the process started."},
    {"KPROBE_MODE", "auto (the default), full or host."},
    {"KPROBE_TIMED_PERCENT",
     "Has auto mode time this share of the run, in regular windows. By default, windows "
     "are spaced to cost about 1% of the run."},
    {"KPROBE_DELAY",
     "Record nothing until this long after the process started, as for run --delay."},
    {"KPROBE_DURATION", "Stop recording after this long, as for run --duration."},
    {"KPROBE_PROFILER_API", "If 1, record only between cudaProfilerStart and cudaProfilerStop."},
    {"KPROBE_SAMPLING", "If 0, the threads' stacks are not sampled between calls."},
    {"KPROBE_QUIET", "If 1, the preload does not name the trace at exit."},
    {"KPROBE_CUPTI", "The CUPTI library to load, in place of the one that kprobe would find."},
    {"KPROBE_PYTHON", "The interpreter that runs the twins of ref and sweep."},
    {"KPROBE_TWINS", "A folder of twins of your own, for ref and sweep."},
    {"COLUMNS", "The width of text. By default, that of the terminal, or else 100."},
    {"NO_COLOR", "If not empty, no colour, even on a terminal."},
    {"TMPDIR", "Where a result is held until it is whole. By default, /tmp."},
    {"XDG_CACHE_HOME", "The calibration is kept in its folder kprobe. By default, ~/.cache."},
    {0},
};

static const struct entry statuses[] = {
    {"0", "Done."},
    {"1", "A budget, a threshold, a contestant or a point of a sweep failed, or doctor found a "
          "problem."},
    {"2", "Bad usage or unreadable input."},
    {"other", "kprobe run exits as its program did, or with 126 or 127 if that could not start."},
    {0},
};

/* One line of text, after a request such as ".PP". */
static void print_line(const char *request, const char *text)
{
    printf("%s\\&", request);
    for (; *text; text++) {
        const char *specials = "-\\'`~^", *special = strchr(specials, *text);
        static const char *const escapes[] = {"\\-", "\\e", "\\(aq", "\\(ga", "\\(ti", "\\(ha"};
        if (special)
            fputs(escapes[special - specials], stdout);
        else
            putchar(*text);
    }
    puts("\\fR");
}

static void print_entry(const char *term, const char *meaning)
{
    print_line(".TP\n\\fB", term);
    print_line("", meaning);
}

static void print_entries(const char *section, const struct entry *entries)
{
    printf(".SH %s\n", section);
    for (; entries->term; entries++)
        print_entry(entries->term, entries->meaning);
}

static void print_command(const struct kp_command *command, struct kp_pool *pool)
{
    print_line(".SS ", kp_format(pool, "%s: %s", command->name, command->summary));
    kp_words forms = kp_split(pool, command->usage ? command->usage : "", "\n");
    KP_EACH (form, forms)
        print_line(form == forms.items ? "\\fB" : ".br\n\\fB",
                   kp_format(pool, "kprobe %s %s", command->name, *form));
    kp_words paragraphs = kp_split(pool, command->description, "\n");
    KP_EACH (paragraph, paragraphs)
        print_line(".PP\n", *paragraph);
    KP_EACH_OPTION (option, command)
        if (option->help)
            print_entry(kp_option_synopsis(pool, option), option->help);
    kp_words examples = kp_split(pool, command->examples, "\n");
    KP_EACH (example, examples)
        print_line(".PP\n", kp_format(pool, "$ %s", *example));
}

static int run(int argc, char **argv)
{
    KP_SCRATCH(scratch);
    kp_read_option(&kp_manual_command, argc, argv);
    puts(".TH KPROBE 1 \"\" \"kprobe " KP_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\nkprobe \\- " KP_PURPOSE "\n"
         ".SH SYNOPSIS\n.B kprobe\n.I COMMAND ARGUMENTS...\n.br\n"
         ".B LD_PRELOAD=libkprobe.so\n.I PROGRAM...\n"
         ".SH DESCRIPTION\n"
         "The library records the launches, scalar accesses and kernel times of an unchanged "
         "program.\n"
         "Each process that uses a GPU writes one trace, kprobe\\-NAME\\-PID.kpt.\n"
         "The command explains traces, and needs no GPU for that.\n"
         ".SH COMMANDS");
    KP_EACH_COMMAND (command)
        print_command(*command, &scratch);
    print_entries("ENVIRONMENT", variables);
    print_entries("EXIT STATUS", statuses);
    return KP_EXIT_DONE;
}

const struct kp_command kp_manual_command = {
    .name = "manual",
    .summary = "print the manual page",
    .description = "Prints the source of the manual page, for an install where man does not look.",
    .examples = "kprobe manual | man -l -",
    .run = run,
};
