#include "analyzer/cmd/help.h"

#include "analyzer/util/text.h"

#include <ctype.h>
#include <string.h>

/* How each shell completes a kind of word. */
struct action {
    const char *kind, *bash, *zsh;
};

static struct action action_for(struct kp_pool *pool, const char *kind)
{
    static const struct action actions[] = {
        {"FILE", "-f", "_files"},
        {"[FILE]", "-f", "_files"},
        {"TRACE", "-o plusdirs -f -X '!*.@(kpt|json|sqlite|gz|zst|xz|bz2|zip|tar|tgz)'",
         "_files -g \"*.(kpt|json|sqlite|gz|zst|xz|bz2|zip|tar|tgz)(-.)\""},
        {"DIR", "-d", "_files -/"},
        {"PROGRAM", "-c", "_normal"},
    };
    for (size_t i = 0; kind && i < KP_COUNT(actions); i++)
        if (strcmp(kind, actions[i].kind) == 0)
            return actions[i];
    if (!kind || !strchr(kind, '|'))
        return (struct action){kind, "-W ''", " "};
    char *words = kp_format(pool, "%s", kind);
    for (char *bar = words; (bar = strchr(bar, '|'));)
        *bar = ' ';
    return (struct action){kind, kp_format(pool, "-W '%s'", words), kp_format(pool, "(%s)", words)};
}

static const char bash_opening[] =
    "_kprobe_offer() {\n"
    "    local restore\n"
    "    restore=$(shopt -p extglob)\n"
    "    shopt -s extglob\n"
    "    mapfile -t COMPREPLY < <(compgen \"$@\" -- \"$word\")\n"
    "    $restore\n"
    "}\n\n"
    "_kprobe() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    [[ $word == = ]] && word=\n"
    "    # The recorded program and its own arguments.\n"
    "    if [[ ${COMP_WORDS[*]:0:COMP_CWORD} == *' -- '* ]]; then\n"
    "        if [[ $before == -- ]]; then _kprobe_offer -c; else _kprobe_offer -f; fi\n"
    "        return\n"
    "    fi\n"
    "    local command=${COMP_WORDS[1]}\n"
    "    ((COMP_CWORD > 1)) || command=help\n"
    "    case \"$command $before $word\" in\n";

static void print_bash(struct kp_pool *pool)
{
    fputs(bash_opening, stdout);
    const char *names = "";
    KP_EACH_COMMAND (command)
        names = kp_format(pool, "%s%s ", names, (*command)->name);
    printf("    'help '*) _kprobe_offer -W '%shelp --help --version' ;;\n", names);
    KP_EACH_COMMAND (command) {
        const char *name = (*command)->name, *spellings = "--help";
        KP_EACH_OPTION (option, *command) {
            if (!option->help)
                continue;
            spellings = kp_format(pool, "%s --%s", spellings, option->name);
            if (option->value)
                printf("    '%s --%s '*%s) _kprobe_offer %s ;;\n", name, option->name,
                       islower(option->key) ? kp_format(pool, " | '%s -%c '*", name, option->key)
                                            : "",
                       action_for(pool, option->value).bash);
        }
        printf("    '%s '*' -'*) _kprobe_offer -W '%s' ;;\n", name, spellings);
        printf("    '%s '*) _kprobe_offer %s ;;\n", name,
               action_for(pool, (*command)->operands).bash);
    }
    puts("    esac\n}\n\ncomplete -o filenames -F _kprobe kprobe");
}

/* For the inside of one of _arguments' specifications. */
static const char *zsh_escaped(struct kp_pool *pool, const char *text)
{
    char *escaped = KP_NEW(pool, char, 2 * strlen(text) + 1), *out = escaped;
    for (; *text; *out++ = *text++)
        if (strchr("[]:\\", *text))
            *out++ = '\\';
    return escaped;
}

static void print_zsh_option(struct kp_pool *pool, const struct kp_option *option,
                             const char *spelling, const char *joiner)
{
    const char *value =
        option->value ? kp_format(pool, ":%s:%s", option->name, action_for(pool, option->value).zsh)
                      : "";
    printf(" \\\n            %s",
           kp_shell_word(pool, kp_format(pool, "*%s%s[%s]%s", spelling, option->value ? joiner : "",
                                         zsh_escaped(pool, option->help), value)));
}

static void print_zsh_arguments(struct kp_pool *pool, const struct kp_command *command)
{
    printf("    %s)\n        _arguments -S '--help[show the usage]'", command->name);
    KP_EACH_OPTION (option, command) {
        if (option->help)
            print_zsh_option(pool, option, kp_format(pool, "--%s", option->name), "=");
        if (option->help && islower(option->key))
            print_zsh_option(pool, option, kp_format(pool, "-%c", option->key), "+");
    }
    if (command->operands)
        printf(" \\\n            '*:%s%s:%s'", strcmp(command->operands, "PROGRAM") ? "" : ":",
               command->operands, action_for(pool, command->operands).zsh);
    puts(" ;;");
}

static void print_zsh(struct kp_pool *pool)
{
    puts("#compdef kprobe\n\n_kprobe() {\n    local -a subcommands=(");
    KP_EACH_COMMAND (command)
        printf("        %s\n", kp_shell_word(pool, kp_format(pool, "%s:%s", (*command)->name,
                                                             (*command)->summary)));
    puts("    )\n"
         "    if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
         "        _describe command subcommands\n"
         "        return\n"
         "    fi\n"
         "    shift words\n"
         "    ((CURRENT--))\n"
         "    case $words[1] in");
    KP_EACH_COMMAND (command)
        print_zsh_arguments(pool, *command);
    puts("    esac\n}\n\n"
         "if [[ $funcstack[1] == _kprobe ]]; then _kprobe \"$@\"; else compdef _kprobe kprobe; fi");
}

static int run(int argc, char **argv)
{
    KP_SCRATCH(scratch);
    kp_read_option(&kp_completion_command, argc, argv);
    const char *shell = optind + 1 == argc ? argv[optind] : "";
    if (strcmp(shell, "bash") == 0)
        print_bash(&scratch);
    else if (strcmp(shell, "zsh") == 0)
        print_zsh(&scratch);
    else
        return kp_fail("completion needs a shell: bash or zsh");
    return KP_EXIT_DONE;
}

const struct kp_command kp_completion_command = {
    .name = "completion",
    .summary = "print the script that completes kprobe's arguments in a shell",
    .usage = "bash|zsh",
    .description = "An install for the whole system puts these scripts where the shells look. For "
                   "any other, add the example to the shell's start-up file.",
    .operands = "bash|zsh",
    .examples = "source <(kprobe completion bash)",
    .run = run,
};
