/* Text for people. Names from a trace may hold any bytes; these keep them inert. The process's
 * LC_CTYPE must be a UTF-8 locale. */
#pragma once

#include "analyzer/util/memory.h"

#include <stdbool.h>
#include <stdint.h>

bool kp_has_prefix(const char *text, const char *prefix);
bool kp_has_suffix(const char *text, const char *suffix);

#define KP_PARTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* `parts` is NULL or ends with NULL. A part that begins with ^ matches only at the start, and
 * one that begins with = only the whole text. */
bool kp_contains_any(const char *text, const char *const *parts);

/* Bytes that are not UTF-8 become \xNN; for a terminal, so do control characters. */
const char *kp_valid_utf8(struct kp_pool *pool, const char *text);
const char *kp_printable(struct kp_pool *pool, const char *text);

/* For printable text: its width, and the text cut to a width with an ellipsis. */
int kp_columns(const char *text);
const char *kp_clip(struct kp_pool *pool, const char *text, int columns);
/* How many bytes fit in `*columns`, which becomes the width that they take. */
size_t kp_fit(const char *text, int *columns);

/* As one word for a POSIX shell, quoted only if need be. */
const char *kp_shell_word(struct kp_pool *pool, const char *text);

/* "12.3 µs", or "-" for KP_UNKNOWN. */
const char *kp_duration(struct kp_pool *pool, int64_t nanoseconds);
/* "12,345" */
const char *kp_number(struct kp_pool *pool, uint64_t number);
/* "1 read", "2,000 reads", "3 launches", "2 copies" */
const char *kp_quantity(struct kp_pool *pool, uint64_t number, const char *noun);

/* "3", "0.25", "12,000" */
const char *kp_rate(struct kp_pool *pool, double count);

/* "16 B", "2.05 kB", "268 MB" */
const char *kp_bytes(struct kp_pool *pool, double bytes);

/* A predicted gain has few digits: "1.22x", "2.2x", "12x". */
const char *kp_times(struct kp_pool *pool, double speedup);
