/* What a CUDA runtime, CUDA driver or HIP function does, going by its name. */
#pragma once

#include "analyzer/model/timeline.h"

struct kp_api {
    enum kp_category category;
    uint16_t flags;
};

struct kp_api kp_api_of(const char *name);

/* The length of the name without a version such as "_v7000". */
size_t kp_unversioned_length(const char *name);

bool kp_is_driver_name(const char *name);
