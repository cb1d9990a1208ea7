/* Copies of device memory, on the host: as it was before the captured steps, and after. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Only the pieces that differ from the first copy are held. */
enum kp_twin_image {
    KP_IMAGE_PROGRAM, /* what the program left */
    KP_IMAGE_TWIN,    /* what one run of the twin left */
    KP_IMAGES
};

/* `region` is what the API reads it by. It is copied at the next kp_twin_copy_new_memory. */
void kp_twin_watch(uint64_t region, size_t size);
bool kp_twin_has_new_memory(void);
void kp_twin_copy_new_memory(void);

struct kp_twin_differences {
    uint64_t before,
        images[KP_IMAGES]; /* bytes; an image that is not yet made counts as the first */
};

/* Compares the device's memory with each copy, and keeps it as `image` unless that is KP_IMAGES. */
struct kp_twin_differences kp_twin_compare(enum kp_twin_image image);

/* Puts the first copy back, wherever a comparison has found a change. */
void kp_twin_restore(void);
