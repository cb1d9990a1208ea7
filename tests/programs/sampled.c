/* Works and sleeps in turn, and counts what a sampler could do to it. */
#include "tests/programs/workload.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <time.h>

enum {
    TURNS = 100,
    PART_MS = 2
};

static int interrupted, moved;
static pid_t worker;

static long cpu_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int lowest_free_descriptor(void)
{
    int descriptor = dup(STDOUT_FILENO);
    close(descriptor);
    return descriptor;
}

static void *launch_and_nap(void *kernel)
{
    worker = gettid();
    int lowest = lowest_free_descriptor();
    for (int turn = 0; turn < TURNS; turn++) {
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
        for (long end = cpu_microseconds() + PART_MS * 1000L; cpu_microseconds() < end;)
            moved += lowest_free_descriptor() != lowest;
        interrupted += poll(NULL, 0, PART_MS) < 0 && errno == EINTR;
    }
    return NULL;
}

/* Returns the thread's id. */
pid_t launch_and_nap_on_a_thread(CUfunction kernel);

pid_t launch_and_nap_on_a_thread(CUfunction kernel)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, launch_and_nap, kernel));
    CHECK(pthread_join(thread, NULL));
    return worker;
}

int main(void)
{
    CUfunction kernel = load_kernel(LINKED_DRIVER, "work");
    launch_and_nap(kernel); /* meanwhile the recorder opens its file */
    moved = 0;
    launch_and_nap(kernel);
    printf("%d interrupted, %d descriptors moved\n", interrupted, moved);
    return 0;
}
