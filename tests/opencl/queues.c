/* Work that is ordered by events, or not at all: queues PATTERN */
#include "tests/opencl/bench.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>

enum {
    STEPS = 12,
    THREADS = 4,
    LAUNCHES = 2000
};

static struct bench bench;
static cl_kernel slow, quick;

/* Only the event tells that the quick kernel waits for the slow one. */
static void chain(cl_command_queue first, cl_command_queue second)
{
    for (int step = 0; step < STEPS; step++) {
        cl_event event, earlier;
        LAUNCH(first, slow, 0, NULL, &event);
        CHECK(clFlush(first));
        earlier = event;
        LAUNCH(second, quick, 1, &event, &event);
        CHECK(clWaitForEvents(1, &event));
        CHECK(clReleaseEvent(earlier) || clReleaseEvent(event));
    }
}

/* The kernel that is enqueued last is not the last to finish. */
static void overtake(cl_command_queue queue, int by_events)
{
    for (int step = 0; step < STEPS; step++) {
        cl_event events[2];
        LAUNCH(queue, slow, 0, NULL, &events[0]);
        LAUNCH(queue, quick, 0, NULL, &events[1]);
        CHECK(by_events ? clWaitForEvents(2, events) : clFinish(queue));
        CHECK(clReleaseEvent(events[0]) || clReleaseEvent(events[1]));
    }
}

static void wake(cl_event event, cl_int status, void *semaphore)
{
    (void)status;
    CHECK(clReleaseEvent(event) || sem_post(semaphore));
}

static void sleep_until_called_back(cl_command_queue queue)
{
    static sem_t done;
    sem_init(&done, 0, 0);
    for (int step = 0; step < STEPS; step++) {
        cl_event event;
        LAUNCH(queue, slow, 0, NULL, &event);
        CHECK(clSetEventCallback(event, CL_COMPLETE, wake, &done) || clFlush(queue));
        sem_wait(&done);
    }
}

static void *launch_many(void *queue)
{
    for (int i = 1; i <= LAUNCHES; i++) {
        LAUNCH(queue, quick, 0, NULL, NULL);
        if (i % 100 == 0)
            CHECK(clFinish(queue));
    }
    return NULL;
}

static void launch_from_threads(void)
{
    pthread_t threads[THREADS];
    cl_command_queue shared = new_queue(&bench, 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(
            pthread_create(&threads[i], NULL, launch_many, i % 2 ? shared : new_queue(&bench, 0)));
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL));
}

/* The first command never runs, and the process ends with it still queued. */
static void leave_one_stuck(cl_command_queue stuck, cl_command_queue moving)
{
    cl_event never = clCreateUserEvent(bench.context, NULL);
    LAUNCH(stuck, slow, 1, &never, NULL);
    launch_many(moving);
}

int main(int argc, char **argv)
{
    CHECK(argc != 2);
    bench = open_bench();
    slow = new_kernel(&bench, new_buffer(&bench), 1000 * 1000);
    quick = new_kernel(&bench, new_buffer(&bench), 1);
    cl_command_queue unordered = new_queue(&bench, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    if (strcmp(argv[1], "two-queues") == 0)
        chain(new_queue(&bench, 0), new_queue(&bench, 0));
    else if (strcmp(argv[1], "unordered-chain") == 0)
        chain(unordered, unordered);
    else if (strcmp(argv[1], "callback") == 0)
        sleep_until_called_back(new_queue(&bench, 0));
    else if (strcmp(argv[1], "threads") == 0)
        launch_from_threads();
    else if (strcmp(argv[1], "stuck") == 0)
        leave_one_stuck(new_queue(&bench, 0), new_queue(&bench, 0));
    else
        overtake(unordered, strcmp(argv[1], "unordered-events") == 0);
    return 0;
}
