/* An exported and a private wrapper per OpenCL call, as preload/cuda/wrappers.h explains. */
#pragma once

#include "preload/opencl/calls.h"

extern kp_entry *const kp_cl_private_wrappers[];
