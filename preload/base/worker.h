/* A background thread that sleeps between rounds, takes no signals and is never recorded. It does
 * not keep the process alive once the program's own threads have all ended. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct kp_worker {
    const char *name;
    long period_ns; /* under a second */
    void (*round)(bool last);
    bool has_own_files; /* so exit handlers must not run on a thread that it starts */

    pthread_t thread;
    _Atomic int signals;
    _Atomic uint64_t begun, finished; /* counts of rounds */
    bool started;
};

bool kp_worker_start(struct kp_worker *worker);

/* Brings the next round forward. Takes no lock. */
void kp_worker_wake(struct kp_worker *worker);

/* Asks for a new round, and says whether it ended within the time limit. Safe in a signal handler.
 */
bool kp_worker_await(struct kp_worker *worker, int limit_seconds);

/* Asks for the last round, and says whether it ended within the time limit. */
bool kp_worker_stop(struct kp_worker *worker, int limit_seconds);

/* Gives a worker a moment to run. The calling thread cannot be cancelled here. */
void kp_worker_yield(void);
