/* The twin's side of trace/twin.h. */
#pragma once

#include "trace/twin.h"

#include <stddef.h>

/* Returns false if there is none, or no longer. */
bool kp_twin_read_order(struct kp_twin_order *order);

/* Returns false if another process was first, or the command is gone. */
bool kp_twin_take_order(void);

void kp_twin_tell(enum kp_twin_news news);
void kp_twin_warn(const char *kind, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* These end the process. `print` is that of the call to blame, or 0. After KP_TWIN_REPLAYING has
 * been told, a refusal is a failure. */
_Noreturn void kp_twin_refuse(uint64_t print, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
_Noreturn void kp_twin_finish(const struct kp_twin_result *result);

/* Refuses unless `error` is 0. */
void kp_twin_must(int error, const char *doing);

/* As realloc and calloc, but never NULL. */
void *kp_twin_resize(void *memory, size_t size);
void *kp_twin_new(size_t size);
void *kp_twin_copy(const void *data, size_t size);

/* A new zeroed item at the end of an array that has `items` and `count`. */
#define KP_TWIN_ADD(array)                                                                      \
    ((array).items =                                                                            \
         (array).count & ((array).count - 1)                                                    \
             ? (array).items                                                                    \
             : kp_twin_resize((array).items, (2 * (array).count + 1) * sizeof(*(array).items)), \
     (array).items[(array).count] = (__typeof__(*(array).items)){0},                            \
     &(array).items[(array).count++])

/* The zeroed or earlier entry for a key, in a tree that starts as NULL. Entries begin with it. */
void *kp_twin_entry(void **tree, uint64_t key, size_t size);
void *kp_twin_find(void *const *tree, uint64_t key);
void kp_twin_forget(void **tree, uint64_t key);
