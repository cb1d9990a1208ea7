/* Where `kprobe calibrate` leaves its results for the recorder to copy into traces: a text file of
 * NAME=VALUE lines. Its name includes the host's, since home directories are often shared. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline bool kp_calibration_path(char path[PATH_MAX])
{
    const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    bool has_cache = cache && *cache == '/';
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return (has_cache || (home && *home)) &&
           snprintf(path, PATH_MAX, "%s%s/kprobe/calibration-%s", has_cache ? cache : home,
                    has_cache ? "" : "/.cache", host) < PATH_MAX;
}
