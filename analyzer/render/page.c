#include "analyzer/render/page.h"

#include "analyzer/util/text.h"

#include <ctype.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    USUAL_COLUMNS = 100,
    FEWEST_COLUMNS = 20, /* a name and one figure */
    MOST_COLUMNS = 1000,
    LONGEST_PROSE = 120, /* longer lines are hard to read, however wide the terminal */
    LONGEST_WORD = 200,  /* any path fits; a kernel's signature would fill the screen */
    SHALLOW_INDENT = 4
};

bool kp_is_terminal(FILE *stream)
{
    const char *kind = getenv("TERM");
    return stream && isatty(fileno(stream)) && kind && *kind && strcmp(kind, "dumb") != 0;
}

static int count_columns(FILE *stream)
{
    const char *setting = getenv("COLUMNS");
    char *end;
    long columns = strtol(setting ? setting : "", &end, 10);
    if (columns <= 0 || *end) {
        struct winsize size;
        bool known = stream && ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col;
        columns = known ? size.ws_col : USUAL_COLUMNS;
    }
    return (int)KP_MIN(KP_MAX(columns, FEWEST_COLUMNS), MOST_COLUMNS);
}

struct kp_page kp_page_for(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    return (struct kp_page){stream, count_columns(stream),
                            kp_is_terminal(stream) && !(refusal && *refusal)};
}

void kp_write(struct kp_page *page, enum kp_tone tone, const char *text)
{
    static const char *const codes[] = {
        [KP_TONE_STRONG] = "1",   [KP_TONE_GOOD] = "32",  [KP_TONE_GAIN] = "1;32",
        [KP_TONE_CAUTION] = "33", [KP_TONE_BAD] = "1;31", [KP_TONE_CHART] = "36"};
    KP_SCRATCH(scratch);
    int room = page->columns - page->at - page->owed;
    if (!*text || room <= 0)
        return;
    text = kp_clip(&scratch, kp_printable(&scratch, text), room);
    if (tone && page->coloured)
        fprintf(page->out, "%*s\033[%sm%s\033[0m", page->owed, "", codes[tone], text);
    else
        fprintf(page->out, "%*s%s", page->owed, "", text);
    page->at += page->owed + kp_columns(text);
    page->owed = 0;
}

void kp_move_to(struct kp_page *page, int column)
{
    page->owed = KP_MAX(column - page->at, 0);
}

void kp_end_line(struct kp_page *page)
{
    fputc('\n', page->out);
    page->at = page->owed = 0;
}

/* A word that no line can hold is broken. */
static void write_word(struct kp_page *page, int indent, const char *word, struct kp_pool *pool)
{
    int edge = KP_MIN(page->columns, indent + LONGEST_PROSE);
    while (*word) {
        int start = page->at + page->owed;
        if (start > indent && start + kp_columns(word) > edge) {
            kp_end_line(page);
            page->owed = start = indent;
        }
        size_t size = kp_fit(word, &(int){edge - start});
        if (!size)
            return;
        kp_write(page, KP_TONE_PLAIN, kp_format(pool, "%.*s", (int)size, word));
        word += size;
    }
}

/* A number and its unit count as one word. */
static size_t word_size(const char *text)
{
    static const char *const units[] = {" µs", " ms", " s", " B", " kB", " MB", " GB"};
    size_t size = strcspn(text, " ");
    for (size_t i = 0; size && isdigit((unsigned char)text[size - 1]) && i < KP_COUNT(units); i++)
        if (kp_has_prefix(text + size, units[i]) &&
            !isalpha((unsigned char)text[size + strlen(units[i])]))
            return size + 1 + strcspn(text + size + 1, " ");
    return size;
}

void kp_wrap(struct kp_page *page, int indent, const char *text)
{
    KP_SCRATCH(scratch);
    for (text = kp_printable(&scratch, text); *text; page->owed++) {
        size_t size = word_size(text);
        const char *word = kp_format(&scratch, "%.*s", (int)size, text);
        write_word(page, indent, kp_clip(&scratch, word, LONGEST_WORD), &scratch);
        text += size + (text[size] == ' ');
    }
    kp_end_line(page);
}

void kp_print_paragraph(struct kp_page *page, const char *lead, const char *text)
{
    KP_SCRATCH(scratch);
    int indent = page->at + page->owed + kp_columns(kp_printable(&scratch, lead));
    kp_wrap(page, 5 * indent > 2 * page->columns ? SHALLOW_INDENT : indent,
            kp_format(&scratch, "%s%s", lead, text));
}
