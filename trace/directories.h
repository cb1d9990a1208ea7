#pragma once

#include <string.h>
#include <sys/stat.h>

/* Makes the directories that lead to a file. Failures show when the file is opened. */
static inline void kp_make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0777);
        *slash = '/';
    }
}
