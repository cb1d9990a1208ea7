/* Preloaded, this makes CLOCK_MONOTONIC stand still until the stand-in driver moves it. */
#include "tests/standin/standin.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    SECOND = 1000000000
};

static _Atomic uint64_t now = SECOND;

void standin_set_clock(uint64_t time)
{
    for (uint64_t seen = now; seen < time && !atomic_compare_exchange_weak(&now, &seen, time);)
        continue;
}

KP_EXPORT int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (clock != CLOCK_MONOTONIC)
        return (int)syscall(SYS_clock_gettime, clock, time);
    uint64_t reading = now;
    *time = (struct timespec){(time_t)(reading / SECOND), (long)(reading % SECOND)};
    return 0;
}
