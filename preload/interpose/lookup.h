/* Hands out wrappers to programs that look the driver's functions up. */
#pragma once

#include "preload/cuda/driver.h"

/* Chooses the function that our `dlsym` jumps to. For names that are not ours it calls nothing in
 * libc, since sanitizers and allocators call dlsym before they can serve a call themselves. */
kp_dlsym_function *kp_route_dlsym(void *handle, const char *name);

/* The wrapper for a function of the driver, or the address unchanged if it is not one we know. */
void *kp_wrap(void *address);
