/* Prints all that a program can ask about its queues and events. kprobe must change none of it. */
#include "tests/opencl/bench.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

static struct bench bench;
static cl_kernel kernel;

static void show_queue(cl_command_queue queue)
{
    cl_bitfield flags = 0;
    cl_queue_properties list[8] = {0};
    size_t size = 0;
    CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    int status = clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size);
    printf("flags %lx, list %d: %zu bytes, %lx %lx, in one byte %d\n", flags, status, size, list[0],
           list[1], clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 1, list, NULL));
}

static cl_uint event_references(cl_event event)
{
    cl_uint count;
    CHECK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

static cl_uint queue_references(cl_command_queue queue)
{
    cl_uint count;
    CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

static cl_int ask_for_time(cl_event event)
{
    cl_ulong time;
    return clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL);
}

static void on_completion(cl_event event, cl_int status, void *answer)
{
    (void)status;
    *(_Atomic int *)answer = ask_for_time(event);
}

static void show_events(cl_command_queue queue)
{
    cl_event gate = clCreateUserEvent(bench.context, NULL), event;
    _Atomic int in_callback = 1;
    LAUNCH(queue, kernel, 1, &gate, &event);
    LAUNCH(queue, kernel, 1, &gate, NULL);
    CHECK(clSetEventCallback(event, CL_COMPLETE, on_completion, (void *)&in_callback));
    printf("queued: event %u, queue %u, ", event_references(event), queue_references(queue));

    CHECK(clSetUserEventStatus(gate, CL_COMPLETE) || clFinish(queue));
    /* The implementation drops its own references a little later. A leaked one would never go. */
    for (int tries = 0; tries < 5000 && (event_references(event) > 1 || in_callback == 1); tries++)
        usleep(1000);
    printf("done: event %u, times %d, in a callback %d, ", event_references(event),
           ask_for_time(event), in_callback);
    CHECK(clReleaseEvent(event) || clReleaseEvent(gate));
    /* PoCL keeps a buffer's last event, and with it one reference to the queue. */
    for (int tries = 0; tries < 5000 && queue_references(queue) > 2; tries++)
        usleep(1000);
    printf("queue %u\n", queue_references(queue));
}

static void show_failures(cl_command_queue queue)
{
    cl_event untouched = (cl_event)&bench;
    cl_int status = 0;
    cl_command_queue invalid = clCreateCommandQueue(bench.context, bench.device, 1 << 20, &status);
    printf("bad flags %d %d, ", invalid != NULL, status);
    errno = EDOM;
    status = clEnqueueNDRangeKernel(queue, kernel, 0, NULL, NULL, NULL, 0, NULL, &untouched);
    printf("no sizes %d %d %d, ", status, untouched == (cl_event)&bench, errno == EDOM);
    printf("no queue %d, ", clEnqueueTask(NULL, kernel, 0, NULL, NULL));
    printf("no event %d %d\n", clEnqueueMarker(queue, NULL), ask_for_time(NULL));
}

int main(void)
{
    bench = open_bench();
    kernel = new_kernel(&bench, new_buffer(&bench), 1);
    const cl_queue_properties *const lists[] = {
        NULL,
        (const cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0},
        (const cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
                                      0},
        (const cl_queue_properties[]){0},
    };
    /* Each queue is likely to get the address of the one before. */
    for (int i = 0; i < 6; i++) {
        cl_command_queue queue =
            i < 4 ? clCreateCommandQueueWithProperties(bench.context, bench.device, lists[i], NULL)
                  : new_queue(&bench, i == 4 ? CL_QUEUE_PROFILING_ENABLE : 0);
        show_queue(queue);
        show_events(queue);
        show_failures(queue);
        CHECK(clReleaseCommandQueue(queue));
    }
    return 0;
}
