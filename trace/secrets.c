/* A secret is known by the name that it is given to, by its place in a URL, or by its shape. A word
 * may be a script or JSON, so all three are looked for throughout it. In doubt, a value is masked.
 * Each step overwrites what it finds with HIDDEN, and no step depends on the locale. */
#include "trace/secrets.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define ALPHANUMERIC LOWER UPPER DIGITS
#define NAME ALPHANUMERIC "_-."
#define SPACE " \t\r\n"
#define QUOTES "\"'`"

enum {
    HIDDEN = 1,
    LONGEST_NAME = 64,  /* of a longer one, the end is read */
    LONGEST_COUNT = 4,  /* digits that are a setting rather than a secret */
    SHORTEST_TOKEN = 16 /* characters that a service would issue */
};

static bool is_in(char character, const char *set)
{
    return character && strchr(set, character);
}

/* Each entry of a list ends in a space. */
static bool holds_any(const char *text, const char *list)
{
    for (size_t size; (size = strcspn(list, " ")); list += size + 1)
        if (memmem(text, strlen(text), list, size))
            return true;
    return false;
}

/* The length of the entry that the text starts with, or 0. */
static size_t prefix_in(const char *text, const char *list)
{
    for (size_t size; (size = strcspn(list, " ")); list += size + 1)
        if (strncmp(text, list, size) == 0)
            return size;
    return 0;
}

static void hide(char *start, const char *end)
{
    memset(start, HIDDEN, (size_t)(end - start));
}

/* What a name says of its value. */
enum meaning {
    ORDINARY,
    LOGIN,    /* USER:PASSWORD, or only a user */
    DOUBTFUL, /* a secret, unless it is a count or a plain word: --sort-key loss */
    LIKELY,   /* a secret, unless it is a count */
    CERTAIN,
    HEADER, /* a secret that may have spaces in it */
};

/* --hfToken2, HF_TOKEN and hf.token all come to "_hf_token_$". */
static void split_name(const char *name, size_t size, char *words)
{
    *words++ = '_';
    for (size_t i = size > LONGEST_NAME ? size - LONGEST_NAME : 0; i < size; i++) {
        bool upper = is_in(name[i], UPPER), letter = upper || is_in(name[i], LOWER);
        if (words[-1] != '_' && (!letter || (upper && i && is_in(name[i - 1], LOWER))))
            *words++ = '_';
        if (letter)
            *words++ = (char)(name[i] | ('a' - 'A'));
    }
    memcpy(words - (words[-1] == '_'), "_$", sizeof "_$");
}

static enum meaning meaning_of(const char *name, size_t size)
{
    char words[sizeof "__$" + (size_t)2 * LONGEST_NAME];
    split_name(name, size, words);
    if (holds_any(words, "_file_$ _path_$ _dir_$ _name_$ _env_$ _stdin_$ _type_$ _len_$ "
                         "_length_$ _size_$ _no_password_$ _no_token_$ _no_auth_$ "))
        return ORDINARY;
    if (holds_any(words, "authorization_$ cookie_$ "))
        return HEADER;
    if (holds_any(words, "password_ passwords_ passwd_ passphrase_ _pwd_$ _pw_$ secret_ secrets_ "
                         "credential_ credentials_ _creds_ apikey_ api_key_ api_keys_ accesskey_ "
                         "access_key_ secretkey_ privatekey_ private_key_ account_key_ auth_key_ "
                         "authkey_ license_key_ encryption_key_ master_key_ signing_key_ "
                         "_hf_token_ api_token_ api_tokens_ auth_token_ auth_tokens_ access_token_ "
                         "access_tokens_ _bearer_$ _jwt_$ _webhook_$ _webhook_url_$ "))
        return CERTAIN;
    /* The tokens of language models, and the passes of training. */
    if (holds_any(words, "_bos_token_ _eos_token_ _pad_token_ _unk_token_ _sep_token_ _cls_token_ "
                         "_mask_token_ _stop_token_ _start_token_ _end_token_ _special_token_ "
                         "_image_token_ _placeholder_token_ _initializer_token_ _per_token_ "
                         "_max_token_ _new_token_ _next_token_ _first_token_ _last_token_ "
                         "_forward_pass_ _backward_pass_ _single_pass_ _two_pass_ _multi_pass_ "))
        return ORDINARY;
    if (holds_any(words, "token_$ token_value_$ _pass_$ _pat_$ ") ||
        (*name == '-' && strcmp(words, "_key_$") == 0))
        return LIKELY;
    if (holds_any(words, "_key_$ _auth_$ _sig_$ _signature_$ "))
        return DOUBTFUL;
    return *name == '-' && prefix_in(words, "_u_$ _user_$ ") ? LOGIN : ORDINARY;
}

static bool is_all(const char *start, const char *end, const char *set)
{
    while (start < end && is_in(*start, set))
        start++;
    return start == end;
}

/* Says whether the value held a secret. */
static bool hide_value(enum meaning meaning, char *start, const char *end)
{
    if (meaning == LOGIN) {
        char *colon = memchr(start, ':', (size_t)(end - start));
        if (!colon || is_all(colon + 1, end, DIGITS))
            return false;
        start = colon + 1;
    }
    size_t size = (size_t)(end - start);
    if (prefix_in(start, "true True false False none None null ") == size ||
        (meaning < CERTAIN && size <= LONGEST_COUNT && is_all(start, end, DIGITS)) ||
        (meaning == DOUBTFUL && size < SHORTEST_TOKEN && is_all(start, end, LOWER "_./")))
        return false;
    hide(start, end);
    return true;
}

/* After an option that takes no value comes the next option. */
static bool is_option(const char *text)
{
    return text[0] == '-' && is_in(text[1], LOWER UPPER "-") &&
           (text[1] == '-' || !is_in(text[2], NAME));
}

/* Where the value given to the name that ends at `at` begins, or NULL. */
static char *find_value(const char *name, char *at)
{
    char *separator = at + strspn(at, QUOTES "\\] \t");
    if ((*separator == '=' && separator[1] != '=') || (*separator == ':' && separator[1] != '/'))
        return separator + 1 + (*at == '=' ? 0 : strspn(separator + 1, SPACE));
    /* "--token value", and ["--token", "value"] */
    char *value = at + strspn(at, QUOTES "\\");
    value += *value == ',' && value > at;
    bool apart = is_in(*value, SPACE) || (value > at && value[-1] == ',');
    value += strspn(value, SPACE "\\");
    return apart && *name == '-' && !is_option(value) ? value : NULL;
}

/* Moves `start` past an opening quote or bracket, and returns the value's end. */
static char *delimit_value(char **start, enum meaning meaning, bool in_url)
{
    bool escaped = **start == '\\' && is_in((*start)[1], QUOTES);
    char *at = *start + escaped;
    if (is_in(*at, QUOTES "[")) {
        int closing = *at == '[' ? ']' : *at;
        for (*start = ++at; *at && at[escaped] != closing; at++)
            at += !escaped && *at == '\\' && at[1];
        return at;
    }
    if (*at == '{') /* an object, whose members have names of their own */
        return at;
    const char *ends = meaning == HEADER ? QUOTES "\n" : in_url ? QUOTES SPACE "&#" : QUOTES SPACE;
    for (; *at && !is_in(*at, ends); at++)
        if (meaning != HEADER && is_in(*at, ",;&") && at[1 + strspn(at + 1, NAME)] == '=')
            break;
    while (at > *start && is_in(at[-1], ",;)]}\\"))
        at--;
    return at;
}

/* Outside a script, a name that opens the word is given all the rest of it. */
static void hide_named_values(char *word, bool is_script)
{
    for (char *name = word; *(name += strcspn(name, NAME));) {
        char *next = name + strspn(name, NAME), *value = find_value(name, next);
        enum meaning meaning = value ? meaning_of(name, (size_t)(next - name)) : ORDINARY;
        if (prefix_in(name, "Bearer bearer ") && name + strlen("Bearer") == next && *next == ' ') {
            value = next + 1;
            meaning = CERTAIN;
        }
        if (meaning != ORDINARY) {
            char *end = !is_script && *next == '=' && name <= word + strspn(word, "+")
                            ? strchr(value, 0)
                            : delimit_value(&value, meaning, name > word && is_in(name[-1], "?&"));
            next = hide_value(meaning, value, end) ? end : next;
        }
        name = next;
    }
}

/* SCHEME://USER:PASSWORD@HOST, where people leave / and @ unescaped, and SCHEME://TOKEN@HOST. */
static void hide_logins(char *word)
{
    for (char *start = word; (start = strstr(start, "://"));) {
        start += strlen("://");
        char *sign = NULL, *colon = NULL;
        for (char *at = start; *at && !is_in(*at, QUOTES SPACE) && !prefix_in(at, ":// "); at++) {
            if (*at == '@')
                sign = at;
            else if (*at == ':' && !colon && !sign)
                colon = at;
            else if (is_in(*at, "/?") && (!colon || is_all(colon + 1, at, DIGITS)))
                break;
        }
        if (sign && (colon ? colon : sign) - start >= SHORTEST_TOKEN)
            hide(start, sign);
        else if (sign && colon)
            hide(colon + 1, sign);
    }
}

/* Some prefixes also begin ordinary names, whose words are shorter than a token's parts. */
static bool has_long_part(const char *text)
{
    size_t part = 0;
    for (size_t i = 0; i < LONGEST_NAME && part < SHORTEST_TOKEN && is_in(text[i], NAME); i++)
        part = is_in(text[i], ALPHANUMERIC) ? part + 1 : 0;
    return part == SHORTEST_TOKEN;
}

static void hide_known_shapes(char *word)
{
    for (char *at = word; *at; at++) {
        if (at > word && is_in(at[-1], ALPHANUMERIC))
            continue;
        size_t shared = prefix_in(at, "hf_ sk- gsk_ xai- r8_ npm_ dapi AKIA ASIA ");
        if ((shared && has_long_part(at + shared)) ||
            prefix_in(at, "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxb- xoxp- xapp- sk-ant- "
                          "sk-proj- sk_live_ sk_test_ nvapi- wandb_v1_ pypi-Ag AIza ya29. eyJ "))
            hide(at, at + strspn(at, NAME));
        else if (prefix_in(at, "hooks.slack.com/ discord.com/api/webhooks/ "))
            hide(strchr(at, '/') + 1, at + strspn(at, NAME "/"));
    }
    char *armour = strstr(word, "PRIVATE KEY-----");
    if (armour)
        hide(armour + strlen("PRIVATE KEY-----"), strchr(armour, 0));
}

char *kp_mask_secrets(const char *previous, const char *word)
{
    static const char mask[] = "***";
    char *text = strdup(word), *masked = text ? malloc(strlen(word) * strlen(mask) + 1) : NULL;
    if (!masked) {
        free(text);
        return NULL;
    }
    size_t size = strspn(previous, NAME);
    bool follows_option = *previous == '-' && !previous[size];
    enum meaning meaning = follows_option ? meaning_of(previous, size) : ORDINARY;
    if (meaning != ORDINARY && !is_option(text))
        hide_value(meaning, text, strchr(text, 0));
    hide_logins(text);
    hide_named_values(text, follows_option && previous[1] != '-' && previous[size - 1] == 'c');
    hide_known_shapes(text);

    char *out = masked;
    for (size_t i = 0; word[i]; i++)
        if (text[i] == word[i])
            *out++ = word[i];
        else if (!i || text[i - 1] == word[i - 1])
            out = stpcpy(out, mask);
    *out = 0;
    free(text);
    return masked;
}
