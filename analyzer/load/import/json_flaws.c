#include "analyzer/load/import/json_flaws.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum key {
    OTHER_KEY,
    NAME_KEY,
    FIXED_KEY, /* its values are Kineto's own words, so a stray quote there is damage */
    OPTIONAL_KEY,
};

/* Keys that follow a name. A string that holds one has run on past its own end. */
static const char *const event_keys[] = {"\"pid\":",  "\"tid\":",         "\"ph\":",
                                         "\"cat\":",  "\"ts\":",          "\"dur\":",
                                         "\"args\":", "\"correlation\":", "\"totalGlobalMem\":",
                                         NULL};

/* A string as a parser would take it. */
struct string {
    const char *open, *close; /* its quotes; past the text at hand, the latter is not one */
    bool has_control, has_bare_backslash;
};

static bool starts_with(const char *at, const char *prefix)
{
    return *at == *prefix && strncmp(at, prefix, strlen(prefix)) == 0;
}

static bool starts_with_event_key(const char *at)
{
    for (const char *const *key = event_keys; *key; key++)
        if (starts_with(at, *key))
            return true;
    return false;
}

static const char *skip_space(const char *at)
{
    while (*at == ' ' || (*at >= '\t' && *at <= '\r'))
        at++;
    return at;
}

static bool is_escape(const struct kp_mender *mender, const char *backslash)
{
    const unsigned char *at = (const unsigned char *)backslash + 1;
    if (*at == 'u')
        return isxdigit(at[1]) && isxdigit(at[2]) && isxdigit(at[3]) && isxdigit(at[4]);
    return *at && strchr(mender->has_bare_backslashes ? "\"\\/" : "\"\\/bfnrt", *at);
}

/* Goes from inside a string to its closing quote; or to `end`, or a backslash just before that. */
static inline struct string scan_string(const struct kp_mender *mender, const char *at,
                                        const char *end)
{
    static const bool is_special[256] = {[0 ... ' ' - 1] = true, ['"'] = true, ['\\'] = true};
    struct string string = {at - 1};
    for (;; at++) {
        while (!is_special[(unsigned char)*at])
            at++;
        if (*at == '"' || at == end || (*at == '\\' && at + 1 == end))
            break;
        if (*at != '\\')
            string.has_control = true;
        else if (is_escape(mender, at))
            at++;
        else
            string.has_bare_backslash = true;
    }
    string.close = at;
    return string;
}

/* Whether JSON goes on as it should after an object's value, as far as the text at hand shows. */
static bool follows_value(const struct kp_mender *mender, const char *at, const char *end)
{
    at = skip_space(at);
    if (*at == '}') {
        at = skip_space(at + 1);
        return at == end || *at == ',' || *at == '}' || *at == ']';
    }
    if (*at != ',')
        return at == end;
    at = skip_space(at + 1);
    if (*at != '"')
        return at == end;
    at = scan_string(mender, at + 1, end).close;
    if (*at != '"')
        return true;
    at = skip_space(at + 1);
    return at == end || *at == ':';
}

static bool follows_key_or_item(const char *at, const char *end)
{
    at = skip_space(at);
    return at == end || *at == ':' || *at == ',' || *at == ']';
}

static bool ends_line(const char *at)
{
    at += *at == ',';
    return at[strspn(at, " \r")] == '\n';
}

/* Names hold source text, dictionaries included, so more is asked of what follows one. */
static bool can_close(const struct kp_mender *mender, const char *quote, bool is_first,
                      const char *end)
{
    const char *after = quote + 1;
    if (!mender->after_colon)
        return follows_key_or_item(after, end) && (is_first || ends_line(after) || *after == ']');
    if (!follows_value(mender, after, end))
        return false;
    if (is_first || mender->key != NAME_KEY)
        return true;
    if (*after == ',')
        return starts_with_event_key(skip_space(after + 1));
    return ends_line(after) && *skip_space(after) == '}' && ends_line(skip_space(after) + 1);
}

/* The quote that ends a flawed string, or NULL. Only a value can run over several lines. */
static const char *find_close(const struct kp_mender *mender, const char *open, const char *end)
{
    const char *limit = open + KP_MIN(end - open, KP_LONGEST_FLAWED_STRING);
    bool is_first = true;
    for (const char *at = open + 1; at < limit && (mender->after_colon || *at != '\n'); at++) {
        if (*at != '"')
            continue;
        if (can_close(mender, at, is_first, end))
            return at;
        if (starts_with_event_key(at) || (mender->after_colon && mender->key == FIXED_KEY))
            break;
        is_first = false;
    }
    return NULL;
}

static void append(struct kp_mender *mender, const char *text)
{
    while (*text)
        KP_PUSH(mender->mended, *text++);
}

/* `is_raw` if nothing in it is escaped. */
static void mend_string(struct kp_mender *mender, const char *open, const char *close, bool is_raw)
{
    append(mender, "\"");
    for (const char *at = open + 1; at < close; at++) {
        char text[8] = {*at};
        if ((unsigned char)*at < ' ' || (is_raw && (*at == '"' || *at == '\\')))
            snprintf(text, sizeof text, "\\u%04x", (unsigned char)*at);
        mender->has_bare_backslashes |= is_raw && *at == '\\';
        append(mender, text);
    }
    append(mender, "\"");
}

static bool is_key(const struct string *string, const char *key)
{
    size_t size = strlen(key);
    return (size_t)(string->close - string->open) == size + 1 &&
           !memcmp(string->open + 1, key, size);
}

static enum key kind_of_key(const struct string *key)
{
    return is_key(key, "name")                        ? NAME_KEY
           : is_key(key, "ph") || is_key(key, "cat")  ? FIXED_KEY
           : is_key(key, "Process Group Description") ? OPTIONAL_KEY
                                                      : OTHER_KEY;
}

/* These two return the end of what is at `at`. If it has a flaw, `mended` gets its replacement. */
static const char *take_string(struct kp_mender *mender, const char *at, const char *end)
{
    struct string string = scan_string(mender, at + 1, end);
    if (*string.close != '"') {
        mender->in_string = true;
        return string.close;
    }
    bool closes = mender->after_colon ? follows_value(mender, string.close + 1, end)
                                      : follows_key_or_item(string.close + 1, end);
    if (!closes || string.has_control || string.has_bare_backslash) {
        const char *close = closes ? string.close : find_close(mender, at, end);
        if (close && close - at < KP_LONGEST_FLAWED_STRING) {
            mend_string(mender, at, close, !closes || string.has_bare_backslash);
            string.close = close;
        }
    }
    mender->key = mender->after_colon ? OTHER_KEY : kind_of_key(&string);
    return string.close + 1;
}

/* printf's words, Python's and Kineto's own. */
static const char *take_word(struct kp_mender *mender, const char *at)
{
    static const char *const words[] = {"infinity", "inf", "nan(ind)", "nan", "N/A"};
    const char *word = at + (*at == '-');
    for (size_t i = 0; i < KP_COUNT(words); i++)
        if (strncasecmp(word, words[i], strlen(words[i])) == 0) {
            append(mender, "null");
            return word + strlen(words[i]);
        }
    return at + 1;
}

/* Goes on to `limit` or a little past it, or else to a flaw; `*flaw_end` is then set. */
static const char *find_flaw(struct kp_mender *mender, const char *at, const char *limit,
                             const char *end, const char **flaw_end)
{
    while (at < limit && !mender->in_string) {
        const char *next = at + 1;
        switch (*at) {
        case ' ':
        case '\t' ... '\r':
            at = skip_space(next);
            continue;
        case '"':
            next = take_string(mender, at, end);
            break;
        case '-':
        case 'I':
        case 'N':
        case 'i':
        case 'n':
            next = take_word(mender, at);
            break;
        case '0' ... '9':
            while (isdigit((unsigned char)*next))
                next++;
            break;
        case ',':
        case '}':
            if (mender->after_colon && mender->key == OPTIONAL_KEY)
                append(mender, *at == ',' ? "null," : "null}");
            break;
        default:
            break;
        }
        mender->after_colon = *at == ':';
        if (mender->mended.count) {
            *flaw_end = next;
            break;
        }
        at = next;
    }
    return at;
}

bool kp_mend_json(struct kp_mender *mender, const char *at, const char *end, bool is_last,
                  struct kp_json_piece *piece)
{
    if (!mender->flaw_size) {
        if (end - at <= (is_last ? 0 : KP_LONGEST_FLAWED_STRING))
            return false;
        mender->mended.count = 0;
        const char *sound_end, *flaw_end = NULL;
        if (mender->in_string) {
            sound_end = scan_string(mender, at, end).close;
            mender->in_string = *sound_end != '"';
            sound_end += sound_end < end && (!mender->in_string || is_last);
        } else {
            sound_end = find_flaw(mender, at, is_last ? end : end - KP_LONGEST_FLAWED_STRING, end,
                                  &flaw_end);
        }
        mender->flaw_size = flaw_end ? (size_t)(flaw_end - sound_end) : 0;
        *piece = (struct kp_json_piece){at, (size_t)(sound_end - at), (size_t)(sound_end - at)};
        return true;
    }
    *piece = (struct kp_json_piece){mender->mended.items, mender->mended.count, mender->flaw_size};
    mender->flaw_size = 0;
    return true;
}

void kp_mender_deinit(struct kp_mender *mender)
{
    free(mender->mended.items);
}
