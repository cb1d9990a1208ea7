/* A background thread that sleeps between rounds, takes no signals and is never recorded. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct kp_worker {
    const char *name;
    long period_ns; /* under a second */
    void (*round)(bool last);

    pthread_t thread;
    _Atomic int signals;
    bool started;
};

bool kp_worker_start(struct kp_worker *worker);

/* Brings the next round forward. Takes no lock. */
void kp_worker_wake(struct kp_worker *worker);

/* Asks for the last round, and says whether it ended within the time limit. */
bool kp_worker_stop(struct kp_worker *worker, int limit_seconds);
