#include "preload/opengl/timing.h"

#include "preload/output/journal.h"

#include <stdlib.h>

enum {
    MOST_PENDING = 1 << 14,
    SWEEP_INTERVAL = 256, /* commands, in a program that does not wait */
};

struct timer {
    GLuint queries[2]; /* 0 until they are first needed */
    struct kp_operation_record operation;
    struct kp_time_bounds bounds; /* `done` is 0 unless the call itself ran it */
};

/* A ring, which starts again from its beginning whenever it is empty. */
struct kp_gl_timers {
    uint64_t begun, read;
    struct timer ring[MOST_PENDING];
};

static bool read_clock(void *context, uint64_t *ticks)
{
    GLint64 time = 0;
    ((struct kp_gl_context *)context)->glGetInteger64v(GL_TIMESTAMP, &time);
    return (*ticks = (uint64_t)time);
}

static void refresh_clock(struct kp_gl_context *context)
{
    kp_refresh_gpu_clock(&context->clock, context->timestamp_bits, read_clock, context);
}

bool kp_gl_collect(struct kp_gl_context *context, uint64_t done)
{
    struct kp_gl_timers *timers = context->timers;
    if (!timers || timers->read == timers->begun)
        return false;
    /* With a query buffer bound, a result would be written into the program's buffer. */
    GLint buffer = 0;
    if (context->has_query_buffers)
        context->glGetIntegerv(GL_QUERY_BUFFER_BINDING, &buffer);
    refresh_clock(context);
    for (; !buffer && timers->read < timers->begun; timers->read++) {
        struct timer *timer = &timers->ring[timers->read % MOST_PENDING];
        GLuint is_ready = done != 0;
        if (!is_ready)
            context->glGetQueryObjectuiv(timer->queries[1], GL_QUERY_RESULT_AVAILABLE, &is_ready);
        if (!is_ready)
            break;
        uint64_t ticks[2] = {0};
        for (int i = 0; i < 2; i++)
            context->glGetQueryObjectui64v(timer->queries[i], GL_QUERY_RESULT, &ticks[i]);
        bool ran_in_call = timer->bounds.done;
        if (!ran_in_call)
            timer->bounds.done = done ? done : kp_now();
        /* A CPU's driver may take its stamps long after, on another thread. */
        if (!kp_place_operation(&timer->operation, &context->clock, context->timestamp_bits, ticks,
                                timer->bounds) &&
            ran_in_call) {
            timer->operation.start = timer->bounds.submitted;
            timer->operation.duration = timer->bounds.done - timer->bounds.submitted;
        }
        kp_journal_add(KP_RECORD_OPERATION, &timer->operation, 1);
    }
    if (timers->read == timers->begun)
        timers->read = timers->begun = 0;
    return true;
}

bool kp_gl_stamp_before(struct kp_gl_context *context, struct kp_operation_record operation)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!context->timestamp_bits) {
        if (!atomic_flag_test_and_set(&warned))
            kp_warn("no-device-times",
                    "no device times: this OpenGL context has no timer queries. They "
                    "need OpenGL 3.3, or GL_EXT_disjoint_timer_query in OpenGL ES");
        return false;
    }
    struct kp_gl_timers *timers = context->timers =
        context->timers ? context->timers : calloc(1, sizeof *timers);
    if (timers &&
        (timers->begun % SWEEP_INTERVAL == 0 || timers->begun - timers->read == MOST_PENDING))
        kp_gl_collect(context, 0);
    if (!timers || timers->begun - timers->read == MOST_PENDING)
        return false;
    struct timer *timer = &timers->ring[timers->begun % MOST_PENDING];
    if (!timer->queries[0])
        context->glGenQueries(2, timer->queries);
    refresh_clock(context);
    timer->operation = operation;
    timer->operation.device = context->ordinal;
    timer->operation.queue = context->stream;
    context->glQueryCounter(timer->queries[0], GL_TIMESTAMP);
    return true;
}

void kp_gl_stamp_after(struct kp_gl_context *context, const struct kp_observed_call *call)
{
    struct kp_gl_timers *timers = context->timers;
    struct timer *timer = &timers->ring[timers->begun++ % MOST_PENDING];
    timer->bounds = (struct kp_time_bounds){
        call->start,
        context->is_cpu && timer->operation.kind == KP_OPERATION_KERNEL ? call->end : 0};
    context->glQueryCounter(timer->queries[1], GL_TIMESTAMP);
}
