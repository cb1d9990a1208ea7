#include "preload/base/settings.h"

#include "preload/base/clock.h"
#include "trace/time_setting.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const kp_mode_names[KP_MODES] = {"auto", "full", "host"};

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

static void ignore(const char *name, const char *expected)
{
    size_t used = strlen(settings.problems);
    snprintf(settings.problems + used, sizeof settings.problems - used,
             "%signoring %s, which is '%.40s' and not %s", used ? "; " : "", name,
             variable(name, ""), expected);
}

static enum kp_mode read_mode(const char *name)
{
    for (enum kp_mode mode = 0; mode < KP_MODES; mode++)
        if (strcmp(variable(name, "auto"), kp_mode_names[mode]) == 0)
            return mode;
    ignore(name, "auto, full or host");
    return KP_MODE_AUTO;
}

static uint64_t read_time(const char *name)
{
    uint64_t nanoseconds = 0;
    if (!kp_parse_time_setting(variable(name, "0"), &nanoseconds))
        ignore(name, KP_TIME_SETTING_FORM);
    return nanoseconds;
}

static void read_percent(const char *name)
{
    const char *text = variable(name, "");
    char *end;
    unsigned long percent = strtoul(text, &end, 10);
    settings.regular_windows = percent <= 100 && end != text && !end[*end == '%'];
    settings.timed_percent = settings.regular_windows ? (unsigned)percent : 5;
    if (*text && !settings.regular_windows)
        ignore(name, "a whole number from 0 to 100");
}

static bool read_flag(const char *name)
{
    return strcmp(variable(name, "0"), "0") != 0;
}

static void make_safe(char *name)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    while (*(name += strspn(name, safe)))
        *name = '_';
}

static void read_settings(void)
{
    snprintf(settings.program, sizeof settings.program, "%s", program_invocation_short_name);
    make_safe(settings.program);
    gethostname(settings.host, sizeof settings.host - 1);
    make_safe(settings.host);

    read_directory();
    snprintf(settings.cupti, sizeof settings.cupti, "%s", variable("KPROBE_CUPTI", ""));
    snprintf(settings.manifest, sizeof settings.manifest, "%s", variable("KPROBE_MANIFEST", ""));
    snprintf(settings.twin, sizeof settings.twin, "%s", variable("KPROBE_TWIN", ""));
    settings.mode = read_mode("KPROBE_MODE");
    read_percent("KPROBE_TIMED_PERCENT");
    settings.load_time = kp_now();
    settings.start_time = settings.load_time + read_time("KPROBE_DELAY");
    settings.duration = read_time("KPROBE_DURATION");
    settings.wait_for_program = read_flag("KPROBE_PROFILER_API");
    settings.sampling = strcmp(variable("KPROBE_SAMPLING", "1"), "0") != 0;
    settings.quiet = read_flag("KPROBE_QUIET");
}

const struct kp_settings *kp_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &settings;
}

void kp_settings_for_blocks(const char *directory)
{
    kp_settings();
    snprintf(settings.directory, sizeof settings.directory, "%s", directory);
    settings.start_directory_size = settings.duration = 0;
    *settings.manifest = 0;
    settings.mode = KP_MODE_FULL;
    settings.quiet = true;
}
