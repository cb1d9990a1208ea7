#include "analyzer/cmd/help.h"

#include "analyzer/render/page.h"
#include "analyzer/util/text.h"

#include <ctype.h>
#include <string.h>

enum {
    WIDEST_SYNOPSIS = 26, /* a wider one gets a line to itself */
    LONGEST_WORD = 40,
    SHORT_WORD = 5, /* two slips can turn such a word into another, so only one is forgiven */
    SHORTEST_PREFIX = 3
};

void kp_add_word(struct kp_pool *pool, kp_words *words, const char *word)
{
    const char **items = KP_NEW(pool, const char *, words->count + 1);
    for (size_t i = 0; i < words->count; i++)
        items[i] = words->items[i];
    items[words->count++] = word;
    words->items = items;
}

kp_words kp_split(struct kp_pool *pool, const char *text, const char *separators)
{
    kp_words words = {0};
    char *rest = text ? kp_format(pool, "%s", text) : NULL;
    for (const char *word; (word = strsep(&rest, separators));)
        kp_add_word(pool, &words, word);
    return words;
}

const char *kp_option_synopsis(struct kp_pool *pool, const struct kp_option *option)
{
    return kp_format(pool, "%s--%s%s%s",
                     islower(option->key) ? kp_format(pool, "-%c, ", option->key) : "",
                     option->name, option->value ? " " : "", option->value ? option->value : "");
}

static void print_options(struct kp_page *page, const struct kp_command *command,
                          struct kp_pool *pool)
{
    int width = 0;
    KP_EACH_OPTION (option, command) {
        int own = option->help ? (int)strlen(kp_option_synopsis(pool, option)) : 0;
        width = own <= WIDEST_SYNOPSIS ? KP_MAX(width, own) : width;
    }
    const char *opening = "\n";
    KP_EACH_OPTION (option, command) {
        if (!option->help)
            continue;
        fputs(opening, page->out);
        opening = "";
        const char *synopsis = kp_option_synopsis(pool, option);
        if ((int)strlen(synopsis) > width) {
            kp_print_paragraph(page, "  ", synopsis);
            synopsis = "";
        }
        kp_print_paragraph(page, kp_format(pool, "  %-*s  ", width, synopsis), option->help);
    }
}

void kp_print_help(FILE *out, const struct kp_command *command)
{
    KP_SCRATCH(scratch);
    struct kp_page page = kp_page_for(out);
    kp_words forms = kp_split(&scratch, command->usage ? command->usage : "", "\n");
    KP_EACH (form, forms)
        kp_print_paragraph(&page,
                           kp_format(&scratch, "%6s kprobe %s%s",
                                     form == forms.items ? "usage:" : "", command->name,
                                     **form ? " " : ""),
                           *form);
    kp_words paragraphs = kp_split(&scratch, command->description, "\n");
    KP_EACH (paragraph, paragraphs) {
        fputc('\n', out);
        kp_print_paragraph(&page, "", *paragraph);
    }
    print_options(&page, command, &scratch);
    kp_words examples = kp_split(&scratch, command->examples, "\n");
    if (examples.count)
        fputs(examples.count > 1 ? "\nExamples:\n" : "\nExample:\n", out);
    KP_EACH (example, examples)
        fprintf(out, "  %s\n", *example);
}

/* Letters added, dropped, changed or swapped with a neighbour. */
static size_t slips_between(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST_WORD), columns = strnlen(b, LONGEST_WORD);
    size_t slips[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t least = i + j;
            if (i && j)
                least = KP_MIN(KP_MIN(slips[i - 1][j], slips[i][j - 1]) + 1,
                               slips[i - 1][j - 1] + (tolower(a[i - 1]) != tolower(b[j - 1])));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = KP_MIN(least, slips[i - 2][j - 2] + 1);
            slips[i][j] = least;
        }
    return slips[rows][columns];
}

const char *kp_suggest(struct kp_pool *pool, const char *typed, const kp_words *known,
                       const char *otherwise)
{
    size_t size = strlen(typed), least = size > SHORT_WORD ? 3 : 2;
    const char *best = NULL;
    KP_EACH (word, *known) {
        size_t slips = size >= SHORTEST_PREFIX && kp_has_prefix(*word, typed)
                           ? 1
                           : slips_between(typed, *word);
        if (slips < least)
            least = slips, best = *word;
    }
    return best ? kp_format(pool, "; did you mean %s?", best) : otherwise;
}
