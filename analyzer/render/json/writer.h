/* A thin layer over yajl's generator. `key` is NULL inside an array. */
#pragma once

#include "analyzer/explain/job/job.h"

#include <stdio.h>
#include <yajl_gen.h>

yajl_gen kp_json_create(FILE *out);

/* A result: one object, which begins with its schema. */
yajl_gen kp_json_begin(FILE *out);
void kp_json_end(yajl_gen json);

void kp_json_open(yajl_gen json, const char *key);
void kp_json_open_array(yajl_gen json, const char *key);

void kp_json_null(yajl_gen json, const char *key);
void kp_json_bool(yajl_gen json, const char *key, bool value);
/* KP_UNKNOWN, NULL and NaN become null. */
void kp_json_integer(yajl_gen json, const char *key, int64_t value);
void kp_json_string(yajl_gen json, const char *key, const char *value);
void kp_json_real(yajl_gen json, const char *key, double value);

/* Opens the object if it exists, and else writes null. Returns `exists`. */
static inline bool kp_json_open_if(yajl_gen json, const char *key, bool exists)
{
    (exists ? kp_json_open : kp_json_null)(json, key);
    return exists;
}

/* A grid or a block; null if `sizes` is NULL or unknown. */
void kp_json_extent(yajl_gen json, const char *key, const uint32_t *sizes);
void kp_json_warnings(yajl_gen json, const struct kp_warning *warnings, size_t count);
void kp_json_accounts(yajl_gen json, const char *key, const int64_t ns[KP_ACCOUNT_COUNT]);
void kp_json_site(yajl_gen json, const struct kp_site *site);
void kp_json_site_members(yajl_gen json, const struct kp_site *site);

/* The key "job". */
void kp_json_job(yajl_gen json, const struct kp_job *job);
