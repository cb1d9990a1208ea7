/* What is known of the program's objects, by their handles.
 *
 * One lock guards the registry and all that it holds. It is never held during a call that is made
 * for the program.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct kp_object_key {
    const void *owner; /* a device or a context */
    unsigned kind;     /* in the owner's own terms */
    uint64_t handle;
};

void kp_lock_objects(void);
void kp_unlock_objects(void);

void *kp_find_object(struct kp_object_key key);

/* The object, zeroed if it is new; NULL if memory has run out. */
void *kp_enter_object(struct kp_object_key key, size_t size);

/* It may be NULL. */
void kp_remove_object(void *object);

/* Removes all of an owner's objects. `release` sees each first, and may be NULL. */
void kp_remove_objects(const void *owner, void (*release)(unsigned kind, void *object));
