/* What a CUDA runtime, CUDA driver or HIP function does, going by its name. */
#pragma once

#include "analyzer/model/timeline.h"

struct kp_call_kind {
    enum kp_api api;
    enum kp_category category;
    uint16_t flags;
};

struct kp_call_kind kp_kind_of_call(const char *name);

/* The length of the name without a version such as "_v7000". */
size_t kp_unversioned_length(const char *name);

bool kp_is_driver_name(const char *name);
