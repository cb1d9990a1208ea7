#include "analyzer/cmd/command.h"

#include "analyzer/cmd/help.h"
#include "analyzer/cmd/output/progress.h"
#include "analyzer/util/text.h"

#include <ctype.h>
#include <string.h>

void kp_note(const char *format, ...)
{
    KP_SCRATCH(scratch);
    va_list arguments;
    va_start(arguments, format);
    const char *message = kp_vformat(&scratch, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%skprobe: %s\n", kp_progress_eraser(), kp_printable(&scratch, message));
}

static void check_value(const struct kp_option *option, const char *value)
{
    KP_SCRATCH(scratch);
    kp_words allowed = kp_split(&scratch, option->value, "|");
    const char *list = "";
    KP_EACH (word, allowed) {
        if (allowed.count == 1 || strcmp(*word, value) == 0)
            return;
        bool last = word + 1 == allowed.items + allowed.count;
        list = kp_format(&scratch, "%s%s%s", list, !*list ? "" : last ? " or " : ", ", *word);
    }
    if (allowed.count)
        exit(kp_fail("unknown %s '%s'; use %s", option->name, value, list));
}

static int refuse_option(const struct kp_command *command, int problem, const char *typed)
{
    KP_SCRATCH(scratch);
    const char *see = kp_format(&scratch, "; see kprobe %s --help", command->name);
    if (problem == ':')
        return kp_fail("%s needs a value%s", typed, see);
    if (!kp_has_prefix(typed, "--") && optopt)
        return kp_fail("unknown option -%c%s", optopt, see);
    typed = kp_format(&scratch, "%.*s", (int)strcspn(typed, "="), typed);
    if (optopt)
        return kp_fail("%s takes no value%s", typed, see);
    kp_words known = kp_split(&scratch, "--help", " ");
    KP_EACH_OPTION (option, command)
        if (option->help)
            kp_add_word(&scratch, &known, kp_format(&scratch, "--%s", option->name));
    return kp_fail("unknown option %s%s", typed, kp_suggest(&scratch, typed, &known, see));
}

static int next_key(const struct kp_command *command, int argc, char **argv)
{
    KP_SCRATCH(scratch);
    const char *letters = command->operands && !strcmp(command->operands, "PROGRAM") ? "+:h" : ":h";
    KP_ARRAY(struct option) names = {0};
    KP_PUSH(names, (struct option){"help", no_argument, NULL, 'h'});
    KP_EACH_OPTION (option, command) {
        KP_PUSH(names, (struct option){option->name,
                                       !option->value          ? no_argument
                                       : *option->value == '[' ? optional_argument
                                                               : required_argument,
                                       NULL, option->key});
        if (islower(option->key))
            letters = kp_format(&scratch, "%s%c%s", letters, option->key, option->value ? ":" : "");
    }
    KP_PUSH(names, (struct option){0});
    return getopt_long(argc, argv, letters, kp_pool_adopt(&scratch, names.items), NULL);
}

int kp_read_option(const struct kp_command *command, int argc, char **argv)
{
    int key = next_key(command, argc, argv);
    if (key == 'h') {
        kp_print_help(stdout, command);
        exit(fflush(stdout) == 0 ? KP_EXIT_DONE : KP_EXIT_BAD_INPUT);
    }
    if (key == ':' || key == '?')
        exit(refuse_option(command, key, argv[optind - 1]));
    if (key == -1 && !command->operands && optind < argc)
        exit(kp_fail("%s takes no arguments", command->name));
    KP_EACH_OPTION (option, command)
        if (option->key == key)
            check_value(option, optarg);
    return KP_MAX(key, 0);
}
