/* Allocation for the analyzer, which has nothing better to do without memory than say so and end.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define KP_CLEANUP(function) __attribute__((cleanup(function)))
#define KP_COUNT(array) (sizeof(array) / sizeof *(array)) /* NOLINT(bugprone-sizeof-expression) */
#define KP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define KP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define KP_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

void *kp_checked(void *allocation) __attribute__((returns_nonnull));

/* Has malloc reuse large blocks, which each stage of an analysis frees and the next one wants. */
void kp_keep_freed_memory(void);

/* A growing array. Zeroed, it is empty. */
#define KP_ARRAY(type)                                        \
    struct {                                                  \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count, capacity;                               \
    }
/* An array that grows in a pool is freed with it, and must keep growing in that one. */
#define KP_PUSH_IN(pool, array, ...)                                                    \
    ((array).items =                                                                    \
         (array).count < (array).capacity                                               \
             ? (array).items                                                            \
             : kp_grow(pool, (array).items, &(array).capacity, sizeof(*(array).items)), \
     (array).items[(array).count] = (__VA_ARGS__), &(array).items[(array).count++])
#define KP_PUSH(array, ...) KP_PUSH_IN(NULL, array, __VA_ARGS__)
/* Makes room for `extra` more items. */
#define KP_RESERVE(array, extra)                                                         \
    do {                                                                                 \
        if ((array).count + (extra) > (array).capacity) {                                \
            (array).capacity = (array).count + (extra);                                  \
            (array).items =                                                              \
                kp_grow(NULL, (array).items, &(array).capacity, sizeof(*(array).items)); \
        }                                                                                \
    } while (0)
#define KP_EACH(item, array)                                 \
    for (__typeof__(*(array).items) *(item) = (array).items; \
         (item) && (item) < (array).items + (array).count; (item)++)
/* The item at `index`, after growing the array with zeroed items if it is too short. */
#define KP_AT(array, index) KP_AT_IN(NULL, array, index)
#define KP_AT_IN(pool, array, index)                                  \
    ({                                                                \
        size_t wanted = (index);                                      \
        while ((array).count <= wanted)                               \
            KP_PUSH_IN(pool, array, (__typeof__(*(array).items)){0}); \
        &(array).items[wanted];                                       \
    })
#define KP_SORT(array, compare) \
    kp_sort((array).items, (array).count, sizeof(*(array).items), compare)

struct kp_pool;
void *kp_grow(struct kp_pool *pool, void *items, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));

typedef int kp_item_order(const void *left, const void *right);
void kp_merge_sort(void *items, size_t count, size_t size, kp_item_order *compare);

/* As qsort, but stable, and quick when the items are in order or nearly so, as a trace's are. */
static inline __attribute__((always_inline)) void kp_sort(void *items, size_t count, size_t size,
                                                          kp_item_order *compare)
{
    for (size_t i = 1; i < count; i++)
        if (compare((char *)items + (i - 1) * size, (char *)items + i * size) > 0) {
            kp_merge_sort(items, count, size, compare);
            return;
        }
}

/* Owns allocations until it is released. Zeroed, it is empty. */
struct kp_pool {
    KP_ARRAY(void *) allocations;
};

void *kp_pool_adopt(struct kp_pool *pool, void *allocation);
void *kp_pool_zeroed(struct kp_pool *pool, size_t count, size_t size)
    __attribute__((returns_nonnull));
char *kp_format(struct kp_pool *pool, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));
char *kp_vformat(struct kp_pool *pool, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0), returns_nonnull));
void kp_pool_deinit(struct kp_pool *pool);

static inline const char *kp_keep(struct kp_pool *pool, const char *text)
{
    return text ? kp_format(pool, "%s", text) : NULL;
}

#define KP_NEW(pool, type, count) ((type *)kp_pool_zeroed(pool, count, sizeof(type)))
#define KP_SCRATCH(name) KP_CLEANUP(kp_pool_deinit) struct kp_pool name = {0}
