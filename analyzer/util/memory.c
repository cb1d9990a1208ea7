#include "analyzer/util/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MIB = 1 << 20
};

void kp_keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);
    mallopt(M_TRIM_THRESHOLD, 256 * MIB);
    mallopt(M_TOP_PAD, 64 * MIB);
}

/* First touches of small pages would take a third of a report's time. In the heap the advice runs
 * on to the top, since a huge page is used only if all of it has been advised. */
static void *prefer_huge_pages(void *allocation, size_t size)
{
    if (size >= MIB) {
        uintptr_t start = (uintptr_t)allocation, end = KP_MAX(start + size, (uintptr_t)sbrk(0));
        size_t offset = start % (size_t)getpagesize();
        madvise((char *)allocation - offset, end - start + offset, MADV_HUGEPAGE);
    }
    return allocation;
}

void *kp_checked(void *allocation)
{
    if (!allocation) {
        fputs("kprobe: out of memory\n", stderr);
        exit(2);
    }
    return allocation;
}

static void *enlarge(void *items, size_t *capacity, size_t item_size)
{
    *capacity += *capacity / 2 + 8;
    return prefer_huge_pages(kp_checked(reallocarray(items, *capacity, item_size)),
                             *capacity * item_size);
}

void *kp_pool_adopt(struct kp_pool *pool, void *allocation)
{
    __typeof__(pool->allocations) *all = &pool->allocations;
    if (all->count == all->capacity)
        all->items = enlarge(all->items, &all->capacity, sizeof *all->items);
    return all->items[all->count++] = allocation;
}

void *kp_grow(struct kp_pool *pool, void *items, size_t *capacity, size_t item_size)
{
    for (size_t i = pool && items ? pool->allocations.count : 0; i--;)
        if (pool->allocations.items[i] == items)
            return pool->allocations.items[i] = enlarge(items, capacity, item_size);
    items = enlarge(items, capacity, item_size);
    return pool ? kp_pool_adopt(pool, items) : items;
}

/* Merges two neighbouring sorted runs. Only the items that are out of place move. */
static void merge(char *left, char *right, const char *end, size_t size, kp_item_order *compare,
                  char *spare)
{
    char *to = right - size;
    while (to > left && compare(to - size, right) > 0)
        to -= size;
    const char *spare_end = mempcpy(spare, to, (size_t)(right - to));
    for (; spare < spare_end; to += size) {
        char **from = right < end && compare(spare, right) > 0 ? &right : &spare;
        memcpy(to, *from, size);
        *from += size;
    }
}

void kp_merge_sort(void *items, size_t count, size_t size, kp_item_order *compare)
{
    char *base = items, *spare = NULL;
    for (size_t run = 1; run < count; run *= 2)
        for (size_t middle = run; middle < count; middle += 2 * run) {
            char *right = base + middle * size;
            if (compare(right - size, right) <= 0)
                continue;
            spare = spare ? spare : kp_checked(reallocarray(NULL, count, size));
            merge(right - run * size, right, base + KP_MIN(middle + run, count) * size, size,
                  compare, spare);
        }
    free(spare);
}

void *kp_pool_zeroed(struct kp_pool *pool, size_t count, size_t size)
{
    return kp_pool_adopt(
        pool, prefer_huge_pages(kp_checked(calloc(count ? count : 1, size)), count * size));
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
