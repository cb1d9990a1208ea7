#include "analyzer/cmd/command.h"

#include "analyzer/util/text.h"

#include <stdio.h>

void kp_note(const char *format, ...)
{
    KP_SCRATCH(scratch);
    va_list arguments;
    va_start(arguments, format);
    const char *message = kp_vformat(&scratch, format, arguments);
    va_end(arguments);
    fprintf(stderr, "kprobe: %s\n", kp_printable(&scratch, message));
}

int kp_next_option(const struct kp_command *command, int argc, char **argv, const char *letters,
                   const struct option *options)
{
    int option = getopt_long(argc, argv, letters, options, NULL);
    if (option == 'h')
        exit(fputs(command->help, stdout) < 0 ? KP_EXIT_BAD_INPUT : KP_EXIT_DONE);
    if (option == ':')
        exit(kp_fail("%s needs a value; see kprobe %s --help", argv[optind - 1], command->name));
    if (option == '?') {
        const char letter[] = {'-', (char)optopt, 0};
        exit(kp_fail("unknown option %s; see kprobe %s --help", optopt ? letter : argv[optind - 1],
                     command->name));
    }
    return option;
}
