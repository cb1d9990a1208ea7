/* Times one kind of step, and prints its median in nanoseconds: steps KIND ROUNDS
 *
 * KIND is letters, done in order: (l)aunch, (f)inish, (r)ead or (w)rite a scalar, (c)opy on the
 * device. ROUNDS sets the kernel's length. */
#include "tests/opencl/bench.h"

#include <time.h>

enum {
    BATCHES = 200,
    STEPS_PER_BATCH = 100
};

static cl_command_queue queue;
static cl_mem buffer;
static cl_kernel kernel;

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void step(const char *letter)
{
    for (float value = 0; *letter; letter++)
        if (*letter == 'l')
            LAUNCH(queue, kernel, 0, NULL, NULL);
        else if (*letter == 'f')
            CHECK(clFinish(queue));
        else if (*letter == 'r')
            CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, 0, NULL, NULL));
        else if (*letter == 'w')
            CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, &value, 0, NULL, NULL));
        else
            CHECK(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 1024, 1024, 0, NULL, NULL));
}

static int compare(const void *left, const void *right)
{
    return (*(const long *)left > *(const long *)right) -
           (*(const long *)left < *(const long *)right);
}

int main(int argc, char **argv)
{
    CHECK(argc != 3);
    struct bench bench = open_bench();
    queue = new_queue(&bench, 0);
    buffer = new_buffer(&bench);
    kernel = new_kernel(&bench, buffer, (int)strtol(argv[2], NULL, 10));
    long lengths[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        long start = now();
        for (int i = 0; i < STEPS_PER_BATCH; i++)
            step(argv[1]);
        lengths[batch] = (now() - start) / STEPS_PER_BATCH;
    }
    CHECK(clFinish(queue));
    qsort(lengths, BATCHES, sizeof *lengths, compare);
    printf("%ld\n", lengths[BATCHES / 2]);
    return 0;
}
