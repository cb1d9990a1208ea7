/* Reads a few values back after every launch. The comments give the counts for 200 $STEPS. */
#include "tests/opencl/bench.h"

#define READ(at) clEnqueueReadBuffer(queue, buffer, CL_TRUE, (at)*4, 4, &value, 0, NULL, NULL)
#define WRITE(at) clEnqueueWriteBuffer(queue, buffer, CL_TRUE, (at)*4, 4, &value, 0, NULL, NULL)

int main(void)
{
    struct bench bench = open_bench();
    cl_command_queue queue =
        new_queue(&bench, getenv("UNORDERED") ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
    cl_mem buffer = new_buffer(&bench);
    cl_kernel kernel = new_kernel(&bench, buffer, 1);
    const char *asked = getenv("STEPS");
    long steps = asked ? strtol(asked, NULL, 10) : 200;
    float value = 0;
    for (long step = 0; step < steps; step++) {
        LAUNCH(queue, kernel, 0, NULL, NULL); // launches=200 reads=0
        CHECK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
        for (size_t i = 0; i < 6; i++)
            CHECK(READ(i)); // reads=1200 writes=0 launches=0
        CHECK(WRITE(7UL));  // writes=200 reads=0
    }
    printf("%g\n", value);
    return 0;
}
