/* Waves of short-lived threads, each on its own default stream: threads WAVES THREADS LAUNCHES */
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include "tests/programs/workload.h"

#include <pthread.h>

enum {
    MAX_THREADS = 64
};

static long launches;

static void *work(void *unused)
{
    /* The first threads race to initialise the driver. */
    static CUfunction _Atomic kernel;
    if (!kernel)
        kernel = load_kernel(LINKED_DRIVER, "work");
    for (long i = 0; i < launches; i++)
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    CHECK(cuStreamSynchronize(NULL));
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc != 4);
    long waves = strtol(argv[1], NULL, 10), count = strtol(argv[2], NULL, 10);
    launches = strtol(argv[3], NULL, 10);
    CHECK(count > MAX_THREADS);
    while (waves--) {
        pthread_t threads[MAX_THREADS];
        for (long i = 0; i < count; i++)
            CHECK(pthread_create(&threads[i], NULL, work, NULL));
        for (long i = 0; i < count; i++)
            CHECK(pthread_join(threads[i], NULL));
    }
    return 0;
}
