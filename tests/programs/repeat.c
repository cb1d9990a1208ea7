/* For scripts that need launches from C. */
#include "tests/programs/workload.h"

#include <pthread.h>

void repeat(CUfunction kernel, long launches);
void alternate(CUfunction kernel, long pairs);
void repeat_on_a_thread(CUfunction kernel, void (*after)(void), long launches);

__attribute__((noinline)) void repeat(CUfunction kernel, long launches)
{
    while (launches--)
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
}

/* The two stacks differ only in their second frame. */
void alternate(CUfunction kernel, long pairs)
{
    while (pairs--) {
        repeat(kernel, 2);
        repeat(kernel, 1);
    }
}

struct task {
    CUfunction kernel;
    void (*after)(void);
    long launches;
};

static void *work(void *context)
{
    for (struct task *task = context; task->launches--; task->after())
        repeat(task->kernel, 1);
    return NULL;
}

void repeat_on_a_thread(CUfunction kernel, void (*after)(void), long launches)
{
    struct task task = {kernel, after, launches};
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, &task));
    CHECK(pthread_join(thread, NULL));
}
