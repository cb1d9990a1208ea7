/* Hands out wrappers to programs that look an API's functions up. */
#pragma once

#include "preload/core/backend.h"

/* Chooses the function that our `dlsym` jumps to. For names that are not ours it calls nothing in
 * libc, since sanitizers and allocators call dlsym before they can serve a call themselves. */
kp_dlsym_function *kp_route_dlsym(void *handle, const char *name);

/* The back end whose wrapper we export under this name, or NULL. */
const struct kp_backend *kp_exporter_of(const char *name);
