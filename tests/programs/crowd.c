/* Threads that are all alive at once, each launching on its own default stream through 2^DEPTH
 * different stacks: crowd THREADS LAUNCHES DEPTH. Prints its peak resident size in KiB. */
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include "tests/programs/workload.h"

#include <pthread.h>

static CUfunction kernel;
static long launches, depth;
static pthread_barrier_t barrier;
static __thread volatile int left, right; /* counted after each call, so that none is a tail call */

// NOLINTNEXTLINE(misc-no-recursion)
static __attribute__((noinline)) void descend(long turns, long levels)
{
    if (!levels) {
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    } else if (turns % 2) {
        descend(turns / 2, levels - 1);
        left++;
    } else {
        descend(turns / 2, levels - 1);
        right++;
    }
}

static void *work(void *unused)
{
    pthread_barrier_wait(&barrier);
    for (long i = 0; i < launches; i++)
        descend(i, depth);
    CHECK(cuStreamSynchronize(NULL));
    pthread_barrier_wait(&barrier);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc != 4);
    long count = strtol(argv[1], NULL, 10);
    launches = strtol(argv[2], NULL, 10);
    depth = strtol(argv[3], NULL, 10);
    kernel = load_kernel(LINKED_DRIVER, "work");

    pthread_attr_t small;
    pthread_t *threads = calloc((size_t)count, sizeof *threads);
    CHECK(!threads || pthread_attr_init(&small) || pthread_attr_setstacksize(&small, 1 << 18));
    CHECK(pthread_barrier_init(&barrier, NULL, (unsigned)count));
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], &small, work, NULL));
    for (long i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL));
    free(threads);

    /* getrusage would count the parent's pages from before the exec. */
    FILE *status = fopen("/proc/self/status", "re");
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("%ld\n", strtol(line + 6, NULL, 10));
    return fclose(status);
}
