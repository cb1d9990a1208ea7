#include "preload/opencl/twin/objects.h"

#include "preload/twin/channel.h"
#include "preload/twin/memory.h"

#include <stdlib.h>
#include <string.h>

struct kernel {
    uint64_t handle;
    struct kp_cl_arguments arguments;
};

struct buffer {
    uint64_t handle;
    bool watched;
};

static void *kernels, *buffers;

const char *kp_cl_obstacle;

static struct kp_cl_arguments *arguments_of(uint64_t kernel)
{
    return &((struct kernel *)kp_twin_entry(&kernels, kernel, sizeof(struct kernel)))->arguments;
}

static void set_argument(struct kp_cl_arguments *arguments, size_t index,
                         struct kp_cl_argument given)
{
    while (arguments->count <= index)
        (void)KP_TWIN_ADD(*arguments);
    free(arguments->items[index].value);
    given.value = given.value ? kp_twin_copy(given.value, given.size) : NULL;
    arguments->items[index] = given;
}

static void copy_arguments(struct kp_cl_arguments *to, const struct kp_cl_arguments *from,
                           size_t most)
{
    for (size_t i = 0; i < from->count && i < most; i++)
        set_argument(to, i, from->items[i]);
}

void kp_cl_note_objects(const struct kp_twin_call *call, const uint64_t *arguments,
                        uint64_t returned)
{
    enum kp_cl_call_id id = (enum kp_cl_call_id)(call->row - kp_cl_calls);
    if (id == KP_CALL_clSetKernelArg)
        set_argument(arguments_of(arguments[0]), (cl_uint)arguments[1],
                     (struct kp_cl_argument){arguments[2], (void *)arguments[3]});
    else if (id == KP_CALL_clSetKernelArgSVMPointer)
        set_argument(arguments_of(arguments[0]), (cl_uint)arguments[1],
                     (struct kp_cl_argument){.is_shared = true});
    else if (id == KP_CALL_clCloneKernel)
        copy_arguments(arguments_of(returned), arguments_of(arguments[0]), SIZE_MAX);
    else if (id == KP_CALL_clCreateSubBuffer ||
             (call->row->category == KP_ALLOC && id != KP_CALL_clSVMAlloc))
        kp_twin_entry(&buffers, returned, sizeof(struct buffer));
    else if (id == KP_CALL_clReleaseMemObject && call->record.function && !call->captured)
        kp_twin_forget(&buffers, arguments[0]);
}

void kp_cl_watch_buffer(cl_mem buffer)
{
    cl_mem whole = NULL;
    cl_mem_object_type type = 0;
    cl_mem_flags flags = 0;
    size_t size = 0;
    KP_CL_ASK(clRetainMemObject, buffer);
    KP_CL_GET(clGetMemObjectInfo, buffer, CL_MEM_TYPE, type);
    KP_CL_GET(clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT, whole);
    whole = whole ? whole : buffer;
    KP_CL_GET(clGetMemObjectInfo, whole, CL_MEM_FLAGS, flags);
    KP_CL_GET(clGetMemObjectInfo, whole, CL_MEM_SIZE, size);
    struct buffer *known = kp_twin_entry(&buffers, (uint64_t)whole, sizeof *known);
    if (type != CL_MEM_OBJECT_BUFFER)
        kp_cl_obstacle = "the step uses an image, which the twin cannot copy";
    else if (flags & CL_MEM_USE_HOST_PTR)
        kp_cl_obstacle = "the step uses a buffer that is mapped onto the program's own memory";
    else if (!known->watched)
        kp_twin_watch((uint64_t)whole, size);
    known->watched = true;
}

struct kp_cl_arguments kp_cl_capture_arguments(cl_kernel kernel)
{
    cl_uint count = 0;
    KP_CL_GET(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS, count);
    KP_CL_ASK(clRetainKernel, kernel);
    struct kp_cl_arguments copy = {0};
    copy_arguments(&copy, arguments_of((uint64_t)kernel), count);
    for (const struct kp_cl_argument *each = copy.items; each < copy.items + copy.count; each++) {
        uint64_t word = 0;
        if (each->value && each->size == sizeof word)
            memcpy(&word, each->value, sizeof word);
        if (each->is_shared)
            kp_cl_obstacle =
                "a kernel is given shared virtual memory, which the host may change unseen";
        else if (kp_twin_find(&buffers, word))
            kp_cl_watch_buffer((cl_mem)word);
    }
    return copy;
}
