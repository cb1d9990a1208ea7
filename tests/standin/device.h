/* The stand-in's one device. Callers hold standin_lock, except to tell or pass the time. */
#pragma once

#include "tests/standin/standin.h"

#include <pthread.h>

extern pthread_mutex_t standin_lock;
extern const struct standin_observer *_Atomic standin_observer;
extern _Atomic bool standin_is_initialized;

struct kernel {
    const char *name; /* NULL marks a free slot, whose handle the next look-up gets */
    uint64_t module, duration;
    bool from_library, loaded;
};

struct graph {
    struct standin_operation *nodes;
    size_t count;
    bool capturing;
};

struct stream {
    uint64_t ready; /* when its queued work ends */
    uint32_t number;
    bool independent;
    struct graph *graph;
};

struct event {
    uint64_t time;
    struct graph *graph; /* set if it was recorded under capture */
};

void wait_until(uint64_t time);
/* A call's own cost, which passes on the virtual clock only. */
void spend(uint64_t nanoseconds);
void spend_as_overhead(enum kp_overhead_kind kind, uint64_t nanoseconds);

struct kernel *find_kernel(uint64_t module, const char *name, bool from_library);
void unload_module(uint64_t module);

uint64_t allocate(uint64_t address, uint64_t size, enum standin_memory kind);
void release(uint64_t address);
enum standin_memory memory_at(uint64_t address);

struct stream *find_stream(uint64_t handle, bool per_thread);
bool is_capturing(const struct stream *stream);
uint64_t stream_ready(const struct stream *stream);
uint64_t device_ready(void);
void submit(struct stream *stream, struct standin_operation operation);

/* Every call in the table arrives here. */
int standin_enter(unsigned id, const uint64_t *arguments);
