#include "analyzer/explain/tree/code.h"

#include "analyzer/util/text.h"
#include "trace/literals.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
    TAB_COLUMNS = 8,
    MOST_GROWTH = 4 /* bytes of UTF-8 for a byte of any encoding */
};

/* PEP 263: a comment in the first two lines that has "coding: NAME" or "coding=NAME". */
static const char *declared_encoding(const kp_source_lines *lines, struct kp_pool *pool)
{
    for (size_t i = 0; i < KP_MIN(lines->count, 2); i++) {
        const char *at = lines->items[i] + strspn(lines->items[i], " \t\f");
        char name[32];
        for (at = *at == '#' ? at : ""; (at = strstr(at, "coding")); at++)
            if (sscanf(at, "coding%*1[:=] %31[A-Za-z0-9_.-]", name) == 1)
                return kp_keep(pool, name);
    }
    return NULL;
}

/* NULL if the encoding is unknown, or the text is not in it. */
static const char *convert(const char *text, const char *encoding, struct kp_pool *pool)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return NULL;
    size_t left = strlen(text), room = MOST_GROWTH * left;
    char *converted = KP_NEW(pool, char, room + 1), *in = (char *)text, *out = converted;
    bool whole = iconv(converter, &in, &left, &out, &room) != (size_t)-1 &&
                 iconv(converter, NULL, NULL, &out, &room) != (size_t)-1;
    iconv_close(converter);
    return whole ? converted : NULL;
}

/* Python takes "latin-1" and "euc_jp", where iconv knows "latin1" and "euc-jp". */
static const char *respell(const char *encoding, const char *separator, struct kp_pool *pool)
{
    char *name = KP_NEW(pool, char, strlen(encoding) + 1), *out = name;
    for (; *encoding; encoding++)
        out = strchr("-_", *encoding) ? stpcpy(out, separator) : mempcpy(out, encoding, 1);
    return name;
}

/* What is neither declared nor UTF-8 is taken as Western, as editors do. */
static const char *decode(const char *text, const char *declared, struct kp_pool *pool)
{
    const char *decoded = NULL;
    if (declared)
        decoded = convert(text, declared, pool)
                      ?: convert(text, respell(declared, "-", pool), pool)
                      ?: convert(text, respell(declared, "", pool), pool);
    if (!decoded && strcmp(kp_valid_utf8(pool, text), text) != 0)
        decoded = convert(text, "CP1252", pool);
    return decoded ? decoded : text;
}

/* A form feed only marks a page. */
static const char *expand_tabs(const char *text, struct kp_pool *pool)
{
    char *expanded = KP_NEW(pool, char, TAB_COLUMNS *strlen(text) + 1), *out = expanded;
    for (char *stop = expanded; *text; text++)
        if (*text == '\t') {
            int columns = kp_columns(kp_printable(pool, stop));
            out = stop = out + sprintf(out, "%*s", TAB_COLUMNS - columns % TAB_COLUMNS, "");
        } else if (*text != '\f') {
            *out++ = *text;
        }
    while (out > expanded && out[-1] == ' ')
        *--out = 0;
    return expanded;
}

static const char *present(const kp_source_lines *lines, size_t index, const char *encoding,
                           struct kp_pool *pool)
{
    static const char mark[] = "\xef\xbb\xbf";
    KP_SCRATCH(scratch);
    const char *text = lines->items[index];
    text += !index && kp_has_prefix(text, mark) ? strlen(mark) : 0;
    text = expand_tabs(decode(text, encoding, &scratch), &scratch);
    return kp_pool_adopt(pool, kp_checked(kp_mask_literals(text)));
}

kp_source_lines kp_read_code(const struct kp_timeline *timeline, const char *file,
                             struct kp_pool *pool)
{
    kp_source_lines lines = kp_read_source(timeline, file, pool);
    const char *encoding = declared_encoding(&lines, pool);
    for (size_t i = 0; i < lines.count; i++)
        lines.items[i] = present(&lines, i, encoding, pool);
    return lines;
}

const char *kp_code_at(const struct kp_timeline *timeline, const struct kp_position *position,
                       struct kp_pool *pool)
{
    KP_SCRATCH(scratch);
    kp_source_lines lines = kp_read_source(timeline, position->file, &scratch);
    if (!position->line || position->line > lines.count)
        return NULL;
    const char *text =
        present(&lines, position->line - 1, declared_encoding(&lines, &scratch), pool);
    text += strspn(text, " ");
    return *text ? text : NULL;
}

static const struct kp_source *source_of(const struct kp_timeline *timeline, const char *file)
{
    KP_EACH (source, timeline->sources)
        if (source->file == file)
            return source;
    return NULL;
}

const char *kp_why_no_code(const struct kp_timeline *timeline, const char *file,
                           struct kp_pool *pool)
{
    const struct kp_source *source = source_of(timeline, file);
    struct stat status;
    if (stat(source ? source->path : file, &status) != 0)
        return errno == ENOENT ? "is missing"
                               : kp_format(pool, "cannot be read (%s)", strerror(errno));
    if (!source)
        return "may have changed since the run";
    uint64_t modified =
        (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    return (uint64_t)status.st_size != source->size || modified != source->modified
               ? "has changed since the run"
               : "cannot be read as text";
}

bool kp_names_file(const struct kp_timeline *timeline, const char *typed, const char *file)
{
    KP_SCRATCH(scratch);
    const struct kp_source *source = source_of(timeline, file);
    const char *path = source ? source->path : file;
    struct stat one, other;
    if (stat(typed, &one) == 0 && stat(path, &other) == 0 && one.st_dev == other.st_dev &&
        one.st_ino == other.st_ino)
        return true;
    typed += kp_has_prefix(typed, "./") ? 2 : 0;
    return !strcmp(typed, file) || !strcmp(typed, path) ||
           kp_has_suffix(path, kp_format(&scratch, "/%s", typed));
}
