#include "analyzer/cmd/reference/setting.h"

#include "analyzer/cmd/command.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_VALUES = 200,
    MOST_THREADS = 1024,
    BLOCK_FACTOR = 2, /* between the values of a range that gives none */
    SIZE_FACTOR = 10
};

static const double largest_size = 1e12;

static const struct kp_step_kind step_kinds[] = {
    {"launch", "l", "launch"},
    {"sync", "lw", "launch, sync"},
    {"read", "lrw", "launch, read, sync"},
    {"transfer", "ulrw", "upload, launch, read, sync"},
    {"get", "r", "one read"},
    {"set", "u", "one write"},
};

#define REFUSE(...) (kp_note(__VA_ARGS__), false)

/* "1000", "1e3", "10^3" or "2**10". Returns what follows it, or NULL. */
static const char *read_number(const char *text, uint64_t *number)
{
    text += strspn(text, " ");
    /* Only so much of it, or strtod would take "0x10" for sixteen. */
    char digits[32], *end;
    snprintf(digits, sizeof digits, "%.*s", (int)strspn(text, "0123456789.eE+"), text);
    double value = strtod(digits, &end);
    if (!isdigit(*text))
        return NULL;
    text += end - digits;
    size_t caret = *text == '^' ? 1 : strncmp(text, "**", 2) ? 0 : 2;
    if (caret) {
        value = isdigit(text[caret]) ? pow(value, (double)strtol(text + caret, &end, 10)) : 0;
        text = value > 0 ? end : text;
    }
    if (!(value >= 1 && value <= largest_size) || value != floor(value))
        return NULL;
    *number = (uint64_t)value;
    return text + strspn(text, " ");
}

static bool parse_value(struct kp_value *value, const char *text, bool block)
{
    *value = (struct kp_value){0};
    const char *rest = read_number(text, &value->parts[0]);
    size_t cross = !rest                             ? 0
                   : tolower(*rest) == 'x'           ? 1
                   : strncmp(rest, "×", strlen("×")) ? 0
                                                     : strlen("×");
    if (cross)
        rest = read_number(rest + cross, &value->parts[1]);
    if (!rest || *rest)
        return REFUSE("'%s' is not a %s; give whole numbers from 1 to 1e12, such as %s", text,
                      block ? "block shape" : "size",
                      block ? "256 or 16x16" : "4096, 1e6 or 512x1024");
    value->position = (double)value->parts[0] * (double)(block ? KP_MAX(value->parts[1], 1) : 1);
    return !block || value->position <= MOST_THREADS ||
           REFUSE("a block has at most 1,024 threads, and %s is more", text);
}

static bool add_value(kp_values *values, struct kp_value value, struct kp_pool *pool)
{
    value.text = kp_format(pool, value.parts[1] ? "%" PRIu64 "x%" PRIu64 : "%" PRIu64,
                           value.parts[0], value.parts[1]);
    KP_EACH (known, *values)
        if (!strcmp(known->text, value.text))
            return true;
    KP_PUSH(*values, value);
    return values->count <= MOST_VALUES || REFUSE("a sweep takes at most %d values", MOST_VALUES);
}

static bool add_range(kp_values *values, char *text, char *dots, bool blocks, struct kp_pool *pool)
{
    *dots = 0;
    char *factor_text = dots + 2;
    const char *to_text = strsep(&factor_text, ":");
    struct kp_value from, to, factor = {.parts = {blocks ? BLOCK_FACTOR : SIZE_FACTOR}};
    if (!parse_value(&from, text, blocks) || !parse_value(&to, to_text, blocks) ||
        (factor_text && !parse_value(&factor, factor_text, false)))
        return false;
    if (from.parts[1] || to.parts[1] || from.position > to.position || factor.parts[0] < 2)
        return REFUSE("a range is FROM..TO or FROM..TO:FACTOR, rising by a factor of 2 or more");
    for (; from.position <= to.position; from.position *= (double)factor.parts[0]) {
        from.parts[0] = (uint64_t)from.position;
        if (!add_value(values, from, pool))
            return false;
    }
    return add_value(values, to, pool);
}

static int ascending(const void *left, const void *right)
{
    const struct kp_value *a = left, *b = right;
    int order = KP_ORDER(a->position, b->position);
    return order ? order : KP_ORDER(a->parts[1], b->parts[1]);
}

bool kp_parse_values(kp_values *values, const char *text, bool blocks, struct kp_pool *pool)
{
    char *rest = kp_format(pool, "%s", text);
    for (char *item; (item = strsep(&rest, ","));) {
        char *dots = strstr(item, "..");
        struct kp_value value;
        if (!(dots ? add_range(values, item, dots, blocks, pool)
                   : parse_value(&value, item, blocks) && add_value(values, value, pool)))
            return false;
    }
    KP_SORT(*values, ascending);
    return true;
}

bool kp_take_choice(struct kp_choices *choices, int key, const char *value)
{
    const char **const places[] = {&choices->with, &choices->size, &choices->type, &choices->block,
                                   &choices->step};
    const char *keys = "WSTBP", *found = strchr(keys, key);
    if (found)
        *places[found - keys] = value;
    return found;
}

static const struct kp_step_kind *find_step(const struct kp_workload_entry *workload,
                                            const char *name)
{
    KP_SCRATCH(scratch);
    char *allowed = kp_format(&scratch, "%s", workload->steps);
    for (const char *step; (step = strsep(&allowed, ","));)
        for (size_t i = 0; i < KP_COUNT(step_kinds); i++)
            if (!strcmp(step_kinds[i].name, step) && (!name || !strcmp(name, step)))
                return &step_kinds[i];
    kp_note("%s has no step '%s'; it has %s", workload->name, name, workload->steps);
    return NULL;
}

static bool settle(struct kp_setting *setting, const struct kp_workload_entry *workload,
                   const struct kp_choices *choices)
{
    struct kp_value size, block;
    if (!parse_value(&size, choices->size ? choices->size : workload->size, false) ||
        !parse_value(&block, choices->block ? choices->block : workload->block, true))
        return false;
    if (choices->size && (size.parts[1] ? 2 : 1) > workload->dimensions)
        return REFUSE("%s takes %s", workload->name,
                      workload->dimensions ? "one number as its size" : "no size");
    *setting = (struct kp_setting){
        .rows = size.parts[0],
        .columns = size.parts[1]               ? size.parts[1]
                   : workload->dimensions == 2 ? size.parts[0]
                                               : 1,
        .type = choices->type ? choices->type : workload->type,
        .block = {(uint32_t)block.parts[0], (uint32_t)KP_MAX(block.parts[1], 1)},
        .step = find_step(workload, choices->step),
    };
    if ((double)setting->rows * (double)setting->columns > largest_size)
        return REFUSE("%s is over 1e12 elements", choices->size);
    if (strcmp(setting->type, "float32") != 0 && strcmp(setting->type, "float64") != 0)
        return REFUSE("there is no type '%s'; use float32 or float64", setting->type);
    return setting->step;
}

static bool enter(struct kp_league *league, const struct kp_catalog *catalog,
                  const struct kp_workload_entry *workload, struct kp_choices choices,
                  const char *text)
{
    static const char *const keys[] = {"size=", "type=", "block=", "step="};
    char *rest = kp_format(&league->pool, "%s", text);
    const struct kp_contestant_entry *contestant =
        kp_find_contestant(catalog, workload->name, strsep(&rest, ":"));
    if (!contestant)
        return false;
    struct kp_entrant entrant = {.name = contestant->name};
    entrant.label = rest ? kp_format(&league->pool, "%s:%s", entrant.name, rest) : entrant.name;
    for (const char *item; (item = strsep(&rest, ":"));) {
        size_t key = 0;
        while (key < KP_COUNT(keys) && strncmp(item, keys[key], strlen(keys[key])) != 0)
            key++;
        if (key == KP_COUNT(keys))
            return REFUSE("in %s, '%s' is none of size=, type=, block= and step=", text, item);
        kp_take_choice(&choices, "STBP"[key], item + strlen(keys[key]));
    }
    KP_EACH (known, league->entrants)
        if (!strcmp(known->label, entrant.label))
            return true;
    return settle(&KP_PUSH(league->entrants, entrant)->setting, workload, &choices);
}

bool kp_enter_league(struct kp_league *league, const struct kp_catalog *catalog,
                     const struct kp_workload_entry *workload, const struct kp_choices *choices)
{
    league->workload = workload->name;
    league->dimensions = workload->dimensions;
    if (!settle(&league->setting, workload, choices))
        return false;
    char *rest = kp_format(
        &league->pool, "%s,%s", workload->reference,
        choices->with ? choices->with
                      : kp_list_contestants(&league->pool, catalog, workload->name, ",", false));
    for (const char *item; (item = strtok_r(rest, ", ", &rest));)
        if (!enter(league, catalog, workload, *choices, item))
            return false;
    return true;
}
