/* What a blocked thread waits for, by the system call that it is in. */
#pragma once

#include "preload/stacks/native/asleep.h"
#include "trace/records.h"

enum kp_awaited kp_awaited_in(const struct kp_sleep *sleep, uint32_t thread);
