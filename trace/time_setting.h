/* A length of time as `kprobe run` and the recorder both read it: 90, 1.5s, 200ms, 5m or 2h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define KP_TIME_SETTING_FORM "a time such as 30, 1.5s, 200ms, 5m or 2h"

static inline bool kp_parse_time_setting(const char *text, uint64_t *nanoseconds)
{
    static const struct {
        const char *suffix;
        double nanoseconds;
    } units[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}};
    char *suffix;
    double number = strtod(text, &suffix);
    for (size_t i = 0; suffix != text && i < sizeof units / sizeof *units; i++) {
        double time = number * units[i].nanoseconds;
        if (strcmp(suffix, units[i].suffix) == 0 && time >= 0 && time < 1e18) {
            *nanoseconds = (uint64_t)time;
            return true;
        }
    }
    return false;
}
