#include "preload/base/forks.h"

#include "preload/base/clock.h"
#include "preload/base/local.h"
#include "preload/base/worker.h"

#include <errno.h>

/* Either side may hold a lock of the program's that the other needs, so neither waits for ever. */
enum {
    PATIENCE_NS = 1000 * 1000 * 1000
};

static _Atomic int holders, forks; /* threads */

static bool await_none(const _Atomic int *count)
{
    int error = errno;
    uint64_t deadline = kp_clock(CLOCK_MONOTONIC_COARSE) + PATIENCE_NS;
    bool in_time = true;
    while (*count && (in_time = kp_clock(CLOCK_MONOTONIC_COARSE) < deadline))
        kp_worker_yield();
    errno = error;
    return in_time;
}

void kp_hold_forks(void)
{
    if (kp_local.fork_holds++)
        return;
    holders++;
    for (bool patient = true; patient && forks; holders++) {
        holders--;
        patient = await_none(&forks);
    }
}

void kp_release_forks(void)
{
    if (!--kp_local.fork_holds)
        holders--;
}

int kp_each_module(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context)
{
    kp_hold_forks();
    int result = dl_iterate_phdr(visit, context);
    kp_release_forks();
    return result;
}

/* The program's own fork handlers may lead to a visit, which must not wait for this very fork. */
static void before_fork(void)
{
    forks++;
    if (!kp_local.fork_holds++)
        await_none(&holders);
}

static void in_parent(void)
{
    kp_local.fork_holds--;
    forks--;
}

static void in_child(void)
{
    holders = --kp_local.fork_holds != 0;
    forks = 0;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}
