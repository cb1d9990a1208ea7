#include "analyzer/render/json/writer.h"

#include "analyzer/util/spread.h"
#include "analyzer/util/text.h"

#include <math.h>
#include <string.h>

enum {
    SCHEMA = 1
};

static void print(void *out, const char *text, size_t size)
{
    fwrite(text, 1, size, out);
}

yajl_gen kp_json_create(FILE *out)
{
    yajl_gen json = kp_checked(yajl_gen_alloc(NULL));
    yajl_gen_config(json, yajl_gen_beautify, 1);
    yajl_gen_config(json, yajl_gen_indent_string, "  ");
    yajl_gen_config(json, yajl_gen_print_callback, print, out);
    return json;
}

yajl_gen kp_json_begin(FILE *out)
{
    yajl_gen json = kp_json_create(out);
    kp_json_open(json, NULL);
    kp_json_integer(json, "schema", SCHEMA);
    return json;
}

void kp_json_end(yajl_gen json)
{
    yajl_gen_map_close(json);
    yajl_gen_free(json);
}

static yajl_gen member(yajl_gen json, const char *key)
{
    if (key)
        yajl_gen_string(json, (const unsigned char *)key, strlen(key));
    return json;
}

void kp_json_open(yajl_gen json, const char *key)
{
    yajl_gen_map_open(member(json, key));
}

void kp_json_open_array(yajl_gen json, const char *key)
{
    yajl_gen_array_open(member(json, key));
}

void kp_json_null(yajl_gen json, const char *key)
{
    yajl_gen_null(member(json, key));
}

void kp_json_bool(yajl_gen json, const char *key, bool value)
{
    yajl_gen_bool(member(json, key), value);
}

void kp_json_integer(yajl_gen json, const char *key, int64_t value)
{
    if (value == KP_UNKNOWN)
        kp_json_null(json, key);
    else
        yajl_gen_integer(member(json, key), value);
}

void kp_json_string(yajl_gen json, const char *key, const char *value)
{
    KP_SCRATCH(scratch);
    if (value)
        member(member(json, key), kp_valid_utf8(&scratch, value));
    else
        kp_json_null(json, key);
}

void kp_json_real(yajl_gen json, const char *key, double value)
{
    char text[32];
    if (isfinite(value))
        yajl_gen_number(member(json, key), text,
                        (size_t)snprintf(text, sizeof text, "%.6g", value));
    else
        kp_json_null(json, key);
}

void kp_json_extent(yajl_gen json, const char *key, const uint32_t *sizes)
{
    if (!sizes || !sizes[0]) {
        kp_json_null(json, key);
        return;
    }
    kp_json_open_array(json, key);
    for (int axis = 0; axis < 3; axis++)
        kp_json_integer(json, NULL, sizes[axis]);
    yajl_gen_array_close(json);
}

void kp_json_warnings(yajl_gen json, const struct kp_warning *warnings, size_t count)
{
    kp_json_open_array(json, "warnings");
    for (size_t i = 0; i < count; i++) {
        kp_json_open(json, NULL);
        kp_json_string(json, "kind", warnings[i].kind);
        kp_json_string(json, "message", warnings[i].message);
        yajl_gen_map_close(json);
    }
    yajl_gen_array_close(json);
}

void kp_json_accounts(yajl_gen json, const char *key, const int64_t ns[KP_ACCOUNT_COUNT])
{
    kp_json_open(json, key);
    for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
        kp_json_integer(json, kp_account_descriptions[account].name, ns[account]);
    yajl_gen_map_close(json);
}

void kp_json_site(yajl_gen json, const struct kp_site *site)
{
    kp_json_open(json, "site");
    kp_json_site_members(json, site);
    yajl_gen_map_close(json);
}

void kp_json_site_members(yajl_gen json, const struct kp_site *site)
{
    kp_json_string(json, "file", site->position.file);
    kp_json_integer(json, "line", site->position.line ? site->position.line : KP_UNKNOWN);
    kp_json_string(json, "function", site->position.function);
    kp_json_string(json, "module", site->module);
    kp_json_string(json, "operator", site->activity);
}
