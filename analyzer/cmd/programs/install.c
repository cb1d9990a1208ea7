#include "analyzer/cmd/programs/install.h"

#include "analyzer/cmd/command.h"
#include "analyzer/cmd/programs/places.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

/* The directory, installed or else in a build tree, in which `part` exists. */
static const char *find_part(const char *part, const char *installed, const char *built,
                             struct kp_pool *pool)
{
    const char *const places[] = {installed, built};
    char *self = kp_pool_adopt(pool, realpath("/proc/self/exe", NULL));
    const char *bin = self ? dirname(self) : ".";
    for (size_t i = 0; i < KP_COUNT(places); i++) {
        char *directory =
            kp_pool_adopt(pool, realpath(kp_format(pool, "%s/%s", bin, places[i]), 0));
        if (directory && access(kp_format(pool, "%s/%s", directory, part), R_OK) == 0)
            return directory;
    }
    kp_note("%s/%s/%s is missing; install kprobe again", bin, installed, part);
    return NULL;
}

const char *kp_library_directory(struct kp_pool *pool)
{
    return find_part("libkprobe.so", KP_LIBRARY_FROM_BIN, "../preload", pool);
}

const char *kp_kernels_directory(struct kp_pool *pool)
{
    return find_part("", KP_KERNELS_FROM_BIN, "../kernels", pool);
}

static void prepend(const char *variable, const char *item)
{
    KP_SCRATCH(scratch);
    const char *old = getenv(variable);
    setenv(variable, old && *old ? kp_format(&scratch, "%s:%s", item, old) : item, 1);
}

void kp_preload_from(const char *directory)
{
    KP_SCRATCH(scratch);
    /* LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not. */
    if (strchr(directory, ' ')) {
        prepend("LD_LIBRARY_PATH", directory);
        prepend("LD_PRELOAD", "libkprobe.so");
    } else {
        prepend("LD_PRELOAD", kp_format(&scratch, "%s/libkprobe.so", directory));
    }
}
