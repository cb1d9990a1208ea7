#include "preload/base/symbols.h"
#include "preload/core/call_clock.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

KP_HOT_DATA static atomic_bool ticks_follow_clock;

/* Ticks follow the clock if the kernel itself keeps time by them, and no library replaces it. */
void kp_call_clock_init(void)
{
    static atomic_flag checked = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&checked))
        return;
    char source[8] = "";
    int file = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                    O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    bool is_tsc = read(file, source, sizeof source - 1) > 0 && strcmp(source, "tsc\n") == 0;
    close(file);
    void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    ticks_follow_clock =
        is_tsc && libc && kp_probe_symbol(libc, "clock_gettime") == (void *)clock_gettime;
}

uint64_t kp_call_time_slow(void)
{
    if (!kp_local.thread || !ticks_follow_clock)
        return kp_now();
    /* A first reading waits for the caches, at an unknown point between the two counts. */
    if (kp_local.thread->clock.reach)
        kp_now();
    uint64_t before = __builtin_ia32_rdtsc(), time = kp_now();
    return kp_tick_anchor(&kp_local.thread->clock, before, time, __builtin_ia32_rdtsc());
}
