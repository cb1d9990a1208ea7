#include "preload/opencl/disguise.h"

#include "preload/base/settings.h"
#include "preload/core/session.h"
#include "preload/opencl/timing.h"

#include <errno.h>

/* From the arguments of any clGet...Info call. */
struct question {
    void *object;
    cl_uint what;
    void *answer;
};

static struct question question_in(const uint64_t *arguments)
{
    return (struct question){(void *)arguments[0], (cl_uint)arguments[1], (void *)arguments[3]};
}

/* Copies the program's list into `request` and, with profiling added, into `profiled`. Returns the
 * flags that it asks for, which say "profiling" if the list is too long to change. */
static cl_command_queue_properties extend_list(const cl_queue_properties *list,
                                               struct kp_cl_request *request,
                                               cl_queue_properties *profiled)
{
    size_t count = 0, flags_at = 0;
    for (; list && list[count]; count += 2) {
        if (count + 2 >= KP_CL_MAX_PROPERTIES)
            return CL_QUEUE_PROFILING_ENABLE;
        request->list[count] = profiled[count] = list[count];
        request->list[count + 1] = profiled[count + 1] = list[count + 1];
        flags_at = list[count] == CL_QUEUE_PROPERTIES ? count + 1 : flags_at;
    }
    request->has_list = list;
    if (!flags_at) {
        profiled[count] = CL_QUEUE_PROPERTIES;
        flags_at = count + 1;
    }
    cl_command_queue_properties flags = profiled[flags_at];
    profiled[flags_at] |= CL_QUEUE_PROFILING_ENABLE;
    return flags;
}

static uint64_t create_queue(bool takes_list, kp_entry *entry, const uint64_t *arguments)
{
    struct kp_cl_request request = {0};
    cl_queue_properties profiled[KP_CL_MAX_PROPERTIES + 2] = {0};
    cl_command_queue_properties flags =
        takes_list ? extend_list((const void *)arguments[2], &request, profiled) : arguments[2];
    bool adds = !(flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) &&
                kp_session_state != KP_STOPPED && kp_settings()->mode != KP_MODE_HOST;
    const uint64_t changed[KP_CL_MAX_ARGUMENTS] = {
        arguments[0], arguments[1],
        takes_list ? (uint64_t)profiled : flags | CL_QUEUE_PROFILING_ENABLE, arguments[3]};

    uint64_t queue = adds ? kp_cl_forward(entry, changed) : 0;
    adds = queue;
    if (!queue)
        queue = kp_cl_forward(entry, arguments);
    int error = errno;
    if (queue)
        kp_cl_learn_queue((cl_command_queue)queue, adds ? &request : NULL);
    errno = error;
    return queue;
}

/* Implementations differ in how they give a list back, so a queue made as the program asked
 * answers. Returns NULL before OpenCL 3.0, which brought the question. */
static cl_command_queue make_twin(const struct kp_cl_queue *queue)
{
    __typeof__(clCreateCommandQueueWithProperties) *create =
        (__typeof__(create))kp_cl_loader_entry(KP_CALL_clCreateCommandQueueWithProperties);
    cl_context context;
    if (!create ||
        !KP_CL_ASK(clGetCommandQueueInfo, queue->handle, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL,
                   &(size_t){0}) ||
        !KP_CL_GET(clGetCommandQueueInfo, queue->handle, CL_QUEUE_CONTEXT, context))
        return NULL;
    return create(context, queue->device->handle,
                  queue->request.has_list ? queue->request.list : NULL, NULL);
}

static cl_int ask_of_queue(kp_entry *entry, const uint64_t *arguments)
{
    struct question question = question_in(arguments);
    /* An implementation may count each event as a reference to its queue. */
    if (question.what == CL_QUEUE_REFERENCE_COUNT)
        kp_cl_collect_all();
    const struct kp_cl_queue *queue = kp_cl_live_queue(question.object);
    bool is_disguised = queue && queue->is_disguised;
    cl_command_queue twin =
        is_disguised && question.what == CL_QUEUE_PROPERTIES_ARRAY ? make_twin(queue) : NULL;
    const uint64_t asked[KP_CL_MAX_ARGUMENTS] = {twin ? (uint64_t)twin : arguments[0], arguments[1],
                                                 arguments[2], arguments[3], arguments[4]};
    cl_int status = (cl_int)kp_cl_forward(entry, asked);
    if (twin)
        KP_CL_ASK(clReleaseCommandQueue, twin);
    if (is_disguised && question.what == CL_QUEUE_PROPERTIES && !status && question.answer)
        *(cl_command_queue_properties *)question.answer &= ~CL_QUEUE_PROFILING_ENABLE;
    return status;
}

static cl_int ask_of_event(kp_entry *entry, const uint64_t *arguments)
{
    static __thread bool nested __attribute__((tls_model("initial-exec")));
    struct question question = question_in(arguments);
    if (question.what != CL_EVENT_REFERENCE_COUNT || !question.answer || nested)
        return (cl_int)kp_cl_forward(entry, arguments);

    bool is_held = kp_cl_holds(question.object);
    nested = true;
    cl_int status = (cl_int)kp_cl_forward(entry, arguments);
    nested = false;
    if (status == CL_SUCCESS)
        *(cl_uint *)question.answer -= is_held;
    return status;
}

static cl_int ask_for_times(kp_entry *entry, const uint64_t *arguments)
{
    cl_command_queue handle = NULL;
    KP_CL_GET(clGetEventInfo, (cl_event)arguments[0], CL_EVENT_COMMAND_QUEUE, handle);
    const struct kp_cl_queue *queue = kp_cl_known_queue(handle);
    return queue && queue->is_disguised ? CL_PROFILING_INFO_NOT_AVAILABLE
                                        : (cl_int)kp_cl_forward(entry, arguments);
}

uint64_t kp_cl_forward_disguised(enum kp_cl_call_id id, kp_entry *entry, const uint64_t *arguments)
{
    switch (id) {
    case KP_CALL_clCreateCommandQueue:
    case KP_CALL_clCreateCommandQueueWithProperties:
        return create_queue(id == KP_CALL_clCreateCommandQueueWithProperties, entry, arguments);
    case KP_CALL_clGetCommandQueueInfo:
        return (uint64_t)ask_of_queue(entry, arguments);
    case KP_CALL_clGetEventInfo:
        return (uint64_t)ask_of_event(entry, arguments);
    case KP_CALL_clGetEventProfilingInfo:
        return (uint64_t)ask_for_times(entry, arguments);
    default:
        return kp_cl_forward(entry, arguments);
    }
}
