#include "analyzer/util/memory.h"

#include <stdio.h>

void *kp_checked(void *allocation)
{
    if (!allocation) {
        fputs("kprobe: out of memory\n", stderr);
        exit(2);
    }
    return allocation;
}

void *kp_grow(void *items, size_t *capacity, size_t item_size)
{
    *capacity += *capacity / 2 + 8;
    return kp_checked(reallocarray(items, *capacity, item_size));
}

void kp_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    const char *at = items;
    for (size_t i = 1; i < count; i++, at += size)
        if (compare(at, at + size) > 0) {
            qsort(items, count, size, compare);
            return;
        }
}

void *kp_pool_adopt(struct kp_pool *pool, void *allocation)
{
    return *KP_PUSH(pool->allocations, allocation);
}

void *kp_pool_zeroed(struct kp_pool *pool, size_t count, size_t size)
{
    return kp_pool_adopt(pool, kp_checked(calloc(count ? count : 1, size)));
}

char *kp_vformat(struct kp_pool *pool, const char *format, va_list arguments)
{
    char *text;
    return kp_pool_adopt(pool, kp_checked(vasprintf(&text, format, arguments) < 0 ? NULL : text));
}

char *kp_format(struct kp_pool *pool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = kp_vformat(pool, format, arguments);
    va_end(arguments);
    return text;
}

void kp_pool_deinit(struct kp_pool *pool)
{
    KP_EACH (allocation, pool->allocations)
        free(*allocation);
    free(pool->allocations.items);
    *pool = (struct kp_pool){0};
}
