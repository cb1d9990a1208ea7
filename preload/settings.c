#include "preload/settings.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct kp_settings settings;

static const char *variable(const char *name, const char *fallback)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : fallback;
}

static void read_directory(void)
{
    const char *output = variable("KPROBE_OUTPUT", "");
    if (*output == '/' || !getcwd(settings.directory, sizeof settings.directory - 1)) {
        snprintf(settings.directory, sizeof settings.directory, "%s", *output ? output : ".");
        return;
    }
    size_t size = strlen(settings.directory);
    settings.start_directory_size = size + 1;
    if (*output)
        snprintf(settings.directory + size, sizeof settings.directory - size, "/%s", output);
}

static void read_settings(void)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    snprintf(settings.program, sizeof settings.program, "%s", program_invocation_short_name);
    for (char *at = settings.program; *(at += strspn(at, safe));)
        *at = '_';

    read_directory();
    snprintf(settings.mode, sizeof settings.mode, "%s", variable("KPROBE_MODE", "auto"));
    snprintf(settings.cupti, sizeof settings.cupti, "%s", variable("KPROBE_CUPTI", ""));
    snprintf(settings.manifest, sizeof settings.manifest, "%s", variable("KPROBE_MANIFEST", ""));
    settings.quiet = strcmp(variable("KPROBE_QUIET", "0"), "0") != 0;
}

const struct kp_settings *kp_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &settings;
}
