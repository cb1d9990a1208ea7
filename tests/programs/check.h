/* Ends a test program when a call returns anything but 0. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(call)                                             \
    do {                                                        \
        int result = (call);                                    \
        if (result) {                                           \
            fprintf(stderr, "%s returned %d\n", #call, result); \
            exit(1);                                            \
        }                                                       \
    } while (0)

static inline long resident_bytes(void)
{
    char line[256];
    FILE *file = fopen("/proc/self/statm", "re");
    CHECK(!file || !fgets(line, sizeof line, file));
    fclose(file);
    return strtol(line + strcspn(line, " "), NULL, 10) * sysconf(_SC_PAGESIZE);
}
