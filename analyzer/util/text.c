#include "analyzer/util/text.h"

#include "analyzer/util/spread.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

bool kp_has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool kp_has_suffix(const char *text, const char *suffix)
{
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

static bool has_part(const char *text, const char *part)
{
    if (*part == '=')
        return strcmp(text, part + 1) == 0;
    return *part == '^' ? kp_has_prefix(text, part + 1) : strstr(text, part) != NULL;
}

bool kp_contains_any(const char *text, const char *const *parts)
{
    for (; parts && *parts; parts++)
        if (has_part(text, *parts))
            return true;
    return false;
}

/* The size of the first character, or 0 if the text does not begin with a valid one. */
static size_t decode(const char *text, wchar_t *character)
{
    *character = (unsigned char)*text;
    if (*character < 0xc0 || *character >= 0xf8)
        return *character && *character < 0x80;
    static const wchar_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    size_t size = *character < 0xe0 ? 2 : *character < 0xf0 ? 3 : 4;
    *character &= 0x7f >> size;
    for (size_t i = 1; i < size; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *character = *character << 6 | (text[i] & 0x3f);
    }
    bool is_surrogate = *character >= 0xd800 && *character <= 0xdfff;
    return *character >= least[size] && *character <= 0x10ffff && !is_surrogate ? size : 0;
}

/* A host may lack the locale C.UTF-8. All but controls then print, and take one column each. */
static bool has_locale(void)
{
    return MB_CUR_MAX > 1;
}

static bool is_printable(wchar_t character)
{
    return iswprint((wint_t)character) || (character >= 0xa0 && !has_locale());
}

static bool changes_direction(wchar_t character)
{
    return (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static const char *escape(struct kp_pool *pool, const char *text, bool controls)
{
    char *escaped = KP_NEW(pool, char, 4 * strlen(text) + 1), *out = escaped;
    while (*text) {
        wchar_t character;
        size_t size = decode(text, &character);
        if (size && controls && (!is_printable(character) || changes_direction(character)))
            size = 0;
        if (size)
            out = mempcpy(out, text, size);
        else
            out += snprintf(out, 5, "\\x%02x", (unsigned char)*text);
        text += size ? size : 1;
    }
    return escaped;
}

const char *kp_valid_utf8(struct kp_pool *pool, const char *text)
{
    return escape(pool, text, false);
}

const char *kp_printable(struct kp_pool *pool, const char *text)
{
    return escape(pool, text, true);
}

size_t kp_fit(const char *text, int *columns)
{
    size_t taken = 0;
    int width = 0;
    wchar_t character;
    for (size_t size; (size = decode(text + taken, &character)); taken += size) {
        int character_width = size == 1 || !has_locale() ? 1 : KP_MAX(wcwidth(character), 0);
        if (width + character_width > *columns)
            break;
        width += character_width;
    }
    *columns = width;
    return taken;
}

int kp_columns(const char *text)
{
    int columns = 1 << 30;
    kp_fit(text, &columns);
    return columns;
}

const char *kp_clip(struct kp_pool *pool, const char *text, int columns)
{
    if (kp_columns(text) <= columns)
        return text;
    columns--;
    return kp_format(pool, "%.*s…", (int)kp_fit(text, &columns), text);
}

const char *kp_shell_word(struct kp_pool *pool, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-";
    if (*text && !text[strspn(text, plain)])
        return text;
    char *word = KP_NEW(pool, char, 4 * strlen(text) + 3), *out = word;
    *out++ = '\'';
    for (; *text; text++)
        out = *text == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, text, 1);
    *out = '\'';
    return word;
}

const char *kp_duration(struct kp_pool *pool, int64_t nanoseconds)
{
    static const char *const units[] = {"µs", "ms", "s"};
    if (nanoseconds == KP_UNKNOWN)
        return "-";
    if (nanoseconds == 0)
        return "0";
    double size = (double)llabs(nanoseconds) / 1000;
    size_t unit = 0;
    for (; size >= 999.5 && unit + 1 < KP_COUNT(units); unit++)
        size /= 1000;
    int decimals = size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
    return kp_format(pool, "%s%.*f %s", nanoseconds < 0 ? "-" : "", decimals, size, units[unit]);
}

const char *kp_number(struct kp_pool *pool, uint64_t number)
{
    const char *groups = "";
    for (; number >= 1000; number /= 1000)
        groups = kp_format(pool, ",%03" PRIu64 "%s", number % 1000, groups);
    return kp_format(pool, "%" PRIu64 "%s", number, groups);
}

const char *kp_quantity(struct kp_pool *pool, uint64_t number, const char *noun)
{
    int size = (int)strlen(noun);
    const char *ending = kp_has_suffix(noun, "ch") || kp_has_suffix(noun, "s") ? "es" : "s";
    if (number == 1)
        ending = "";
    else if (kp_has_suffix(noun, "y"))
        size--, ending = "ies";
    return kp_format(pool, "%s %.*s%s", kp_number(pool, number), size, noun, ending);
}

const char *kp_rate(struct kp_pool *pool, double count)
{
    return count >= 99.5 ? kp_number(pool, (uint64_t)round(fmin(count, 1e19)))
                         : kp_format(pool, "%.*g", count < 1 ? 2 : 3, count);
}

const char *kp_bytes(struct kp_pool *pool, double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < KP_COUNT(units); unit++)
        bytes /= 1000;
    return kp_format(pool, "%s %s", kp_rate(pool, bytes), units[unit]);
}

const char *kp_times(struct kp_pool *pool, double speedup)
{
    return kp_format(pool, "%.*fx", speedup >= 9.95 ? 0 : speedup >= 1.495 ? 1 : 2, speedup);
}
