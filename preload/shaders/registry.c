#include "preload/shaders/registry.h"

#include "preload/base/id_cache.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdlib.h>

struct node {
    struct node *next;
    struct kp_object_key key;
    alignas(max_align_t) char object[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct node *only_bucket, **buckets = &only_bucket;
static size_t bucket_count = 1, node_count;

static void lock_now(void)
{
    pthread_mutex_lock(&lock);
}

static void guard_forks(void)
{
    pthread_atfork(lock_now, kp_unlock_objects, kp_unlock_objects);
}

void kp_lock_objects(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    lock_now();
}

void kp_unlock_objects(void)
{
    pthread_mutex_unlock(&lock);
}

static struct node **link_to(struct kp_object_key key)
{
    struct node **link =
        &buckets[kp_hash((uintptr_t)key.owner + key.kind, key.handle) & (bucket_count - 1)];
    while (*link && ((*link)->key.handle != key.handle || (*link)->key.owner != key.owner ||
                     (*link)->key.kind != key.kind))
        link = &(*link)->next;
    return link;
}

void *kp_find_object(struct kp_object_key key)
{
    struct node *node = *link_to(key);
    return node ? node->object : NULL;
}

static void grow(void)
{
    struct node **old = buckets, **larger = calloc(4 * bucket_count, sizeof(struct node *));
    if (!larger)
        return;
    size_t old_count = bucket_count;
    buckets = larger;
    bucket_count *= 4;
    for (size_t i = 0; i < old_count; i++)
        for (struct node *node; (node = old[i]);) {
            old[i] = node->next;
            node->next = NULL;
            *link_to(node->key) = node;
        }
    if (old != &only_bucket)
        free(old);
}

void *kp_enter_object(struct kp_object_key key, size_t size)
{
    if (node_count >= bucket_count)
        grow();
    struct node **link = link_to(key);
    if (!*link && (*link = calloc(1, sizeof **link + size))) {
        (*link)->key = key;
        node_count++;
    }
    return *link ? (*link)->object : NULL;
}

static void unlink_node(struct node **link)
{
    struct node *node = *link;
    if (!node)
        return;
    *link = node->next;
    node_count--;
    free(node);
}

void kp_remove_object(void *object)
{
    if (object)
        unlink_node(
            link_to(((struct node *)((char *)object - offsetof(struct node, object)))->key));
}

void kp_remove_objects(const void *owner, void (*release)(unsigned kind, void *object))
{
    for (size_t i = 0; i < bucket_count; i++)
        for (struct node **link = &buckets[i]; *link;) {
            bool goes = (*link)->key.owner == owner;
            if (goes && release)
                release((*link)->key.kind, (*link)->object);
            if (goes)
                unlink_node(link);
            else
                link = &(*link)->next;
        }
}
