#include "analyzer/util/names.h"

#include "analyzer/util/text.h"

#include <ctype.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

static char *demangle(const char *symbol, int options)
{
    return kp_has_prefix(symbol, "_Z") ? cplus_demangle_v3(symbol, options) : NULL;
}

const char *kp_demangle(struct kp_pool *pool, const char *symbol)
{
    char *name = demangle(symbol, DMGL_PARAMS | DMGL_ANSI);
    return name ? kp_pool_adopt(pool, name) : symbol;
}

/* Drops the namespace that ends at `out`, unless the name after it would say nothing alone. */
static char *drop_qualifier(char *start, char *out, const char *rest)
{
    char *word = out;
    while (word > start && (isalnum((unsigned char)word[-1]) || word[-1] == '_'))
        word--;
    bool generic =
        strncasecmp(rest, "kernel", 6) == 0 && !isalpha((unsigned char)rest[6]) && rest[6] != '_';
    return word < out && !generic ? word : stpcpy(out, "::");
}

/* Other profilers give "void name<T>(parameters)". Returns what demangling its symbol would. */
static char *name_in_signature(const char *signature)
{
    const char *end = signature + strlen(signature);
    if (end == signature || end[-1] != ')' || kp_has_suffix(signature, "operator()"))
        return NULL;
    for (int depth = 0; end > signature && (depth += (end[-1] == ')') - (end[-1] == '('));)
        end--;
    const char *start = signature + (kp_has_prefix(signature, "void ") ? 5 : 0);
    return end - 1 > start && end[-2] != ' ' ? strndup(start, end - 1 - start) : NULL;
}

const char *kp_short_name(struct kp_pool *pool, const char *symbol)
{
    static const char anonymous[] = "(anonymous namespace)::", python_locals[] = "::_3clocals_3e";
    char *name = demangle(symbol, 0) ?: name_in_signature(symbol);
    if (!name)
        return symbol;

    char *short_name = KP_NEW(pool, char, strlen(name) + 1), *out = short_name;
    for (const char *at = name; *at;) {
        if (kp_has_prefix(at, "[abi:") && strchr(at, ']'))
            at = strchr(at, ']') + 1;
        else if (kp_has_prefix(at, anonymous))
            at += sizeof anonymous - 1;
        else if (kp_has_prefix(at, python_locals))
            at += sizeof python_locals - 1;
        else if (kp_has_prefix(at, "::"))
            out = drop_qualifier(short_name, out, at += 2);
        else if (kp_has_prefix(at, " >"))
            at++;
        else
            *out++ = *at++;
    }
    *out = 0;
    free(name);
    return short_name;
}
