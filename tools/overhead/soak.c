/* Eight threads launch kernels and graphs flat out: soak SECONDS.
 *
 * After each twentieth of the time it prints its resident bytes and kprobe's. At the end it prints
 * how many launch calls it made, how many kernels they stand for, and how many the device counted.
 */
#include "tools/overhead/gpu.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    THREADS = 8,
    SAMPLES = 20,
    LAUNCHES = 1000, /* in a step */
    REPLAYS = 4,
    NODES = 20,
};

__attribute__((weak)) long own_bytes(void); /* from own_memory.c */

static atomic_bool done;
static _Atomic long steps, counted;

static void *work(void *unused)
{
    CUstream stream;
    CUdeviceptr counter;
    long count = 0;
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuMemAlloc(&counter, sizeof count));
    CHECK(cuMemsetD8Async(counter, 0, sizeof count, stream));
    CUgraphExec graph = capture(stream, counter, NODES);
    for (; !done; steps++) {
        for (int i = 0; i < LAUNCHES; i++)
            launch(stream, counter);
        for (int i = 0; i < REPLAYS; i++)
            CHECK(cuGraphLaunch(graph, stream));
        CHECK(cuMemcpyDtoHAsync(&count, counter, sizeof count, stream));
        CHECK(cuStreamSynchronize(stream));
    }
    counted += count;
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc != 2);
    set_up_gpu();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, NULL));
    for (int i = 0; i < SAMPLES; i++) {
        usleep((useconds_t)(strtod(argv[1], NULL) * 1e6 / SAMPLES));
        printf("%ld %ld\n", resident_bytes(), own_bytes ? own_bytes() : 0);
    }
    done = 1;
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL));
    printf("%ld %ld %ld\n", steps * (LAUNCHES + REPLAYS), steps * (LAUNCHES + REPLAYS * NODES),
           counted);
    return 0;
}
