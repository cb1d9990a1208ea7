/* What each call means, and what it tells of the program's objects. Handlers run before or after
 * the driver's function, under the registry's lock, whether or not the call is recorded. An object
 * is forgotten before it is destroyed, since another thread may get its handle at once. */
#pragma once

#include "preload/vulkan/api.h"

typedef void kp_vk_handler(struct kp_vk_call *call);

#define CALL(name, count, category, flags, before, after) \
    kp_vk_handler kp_vk_##before, kp_vk_##after;
#define ALSO(...)
// NOLINTBEGIN(readability-redundant-declaration)
#include "preload/vulkan/calls.def"
// NOLINTEND(readability-redundant-declaration)

#define kp_vk_none NULL
