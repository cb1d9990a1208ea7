#include "preload/cuda/twin/commands.h"

#include "preload/cuda/driver_queries.h"
#include "preload/cuda/launch.h"
#include "preload/cuda/twin/holdings.h"
#include "preload/twin/channel.h"

#include <stdlib.h>

/* Headers before 12.4 lack these two. */
// NOLINTBEGIN(readability-redundant-declaration)
CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset,
                            size_t *paramSize);
CUresult cuKernelGetParamInfo(CUkernel kernel, size_t paramIndex, size_t *paramOffset,
                              size_t *paramSize);
// NOLINTEND(readability-redundant-declaration)

struct shared_memory {
    CUfunction function;
    uint32_t bytes;
};

static struct {
    struct shared_memory *items;
    size_t count;
} needs;

bool kp_can_capture_kernels(void)
{
    return kp_driver_symbol("cuFuncGetParamInfo");
}

void kp_raise_shared_memory_limits(void)
{
    const CUfunction_attribute limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    for (const struct shared_memory *need = needs.items; need < needs.items + needs.count; need++) {
        int allowed = 0;
        if (!KP_CU(cuFuncGetAttribute, &allowed, limit, need->function) &&
            allowed < (int)need->bytes)
            kp_twin_must(KP_CU(cuFuncSetAttribute, need->function, limit, (int)need->bytes),
                         "setting a kernel's shared memory");
    }
}

static _Noreturn void refuse_call(const struct kp_twin_call *call, const char *why)
{
    kp_twin_refuse(kp_twin_print(&call->record),
                   "the step calls %s%s, which the twin cannot repeat", call->row->name, why);
}

static void *copy_argument(const struct kp_twin_call *call, const void *argument, size_t size)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)argument + at, sizeof word);
        if (kp_is_in_host_holding(word))
            kp_twin_refuse(kp_twin_print(&call->record),
                           "a kernel is given mapped host memory, through which it may wait for "
                           "the host or change what the program sees");
    }
    return kp_twin_copy(argument, size);
}

/* A launch takes a CUfunction or a CUkernel, and each query refuses the other kind. */
static int size_of_parameter(uint64_t kernel, size_t index, size_t *size, bool *is_function)
{
    size_t offset;
    int result = *is_function ? KP_CU(cuFuncGetParamInfo, (CUfunction)kernel, index, &offset, size)
                              : CUDA_ERROR_INVALID_HANDLE;
    *is_function = result != CUDA_ERROR_INVALID_HANDLE;
    return *is_function ? result
                        : KP_CU(cuKernelGetParamInfo, (CUkernel)kernel, index, &offset, size);
}

static uint64_t copy_parameters(const struct kp_twin_call *call, uint64_t kernel,
                                void *const *given)
{
    struct {
        void **items;
        size_t count;
    } copies = {0};
    bool is_function = true;
    size_t size;
    int result;
    while (!(result = size_of_parameter(kernel, copies.count, &size, &is_function))) {
        void *copy = copy_argument(call, given[copies.count], size);
        *KP_TWIN_ADD(copies) = copy;
    }
    if (result != CUDA_ERROR_INVALID_VALUE)
        kp_twin_must(result, "asking for a kernel's parameters");
    return (uint64_t)copies.items;
}

/* The other way to give arguments: one buffer, in a list of options. */
static uint64_t copy_extra(const struct kp_twin_call *call, void *const *given)
{
    void *buffer = NULL;
    size_t size = 0;
    for (; *given != CU_LAUNCH_PARAM_END; given += 2)
        if (*given == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = given[1];
        else if (*given == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = *(const size_t *)given[1];
    if (!buffer)
        return 0;
    void *const list[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, copy_argument(call, buffer, size),
                          CU_LAUNCH_PARAM_BUFFER_SIZE, kp_twin_copy(&size, sizeof size),
                          CU_LAUNCH_PARAM_END};
    return (uint64_t)kp_twin_copy(list, sizeof list);
}

static void capture_launch(const struct kp_twin_call *call, struct kp_cuda_command *command)
{
    const char *signature = call->row->signature;
    uint64_t *arguments = command->arguments;
    bool is_configured = signature[0] == 'C';
    if (!is_configured && signature[1] != 'g')
        refuse_call(call, "");
    struct kp_launch launch = kp_read_launch(signature, arguments);
    size_t at = is_configured ? 2 : 2 + KP_LAUNCH_SIZES;
    if (arguments[at])
        arguments[at] = copy_parameters(call, launch.kernel, (void *const *)arguments[at]);
    if (signature[at + 1] && arguments[at + 1])
        arguments[at + 1] = copy_extra(call, (void *const *)arguments[at + 1]);
    if (is_configured) {
        CUlaunchConfig *config = &command->config;
        *config = *(const CUlaunchConfig *)arguments[0];
        config->attrs = config->numAttrs
                            ? kp_twin_copy(config->attrs, config->numAttrs * sizeof *config->attrs)
                            : NULL;
        arguments[0] = (uint64_t)config;
        command->stream = (uint64_t *)&config->hStream;
    }
    uint32_t shared = launch.sizes[KP_LAUNCH_SIZES - 1];
    CUfunction function = (CUfunction)launch.kernel;
    bool is_function = true;
    if (!shared)
        return;
    size_of_parameter(launch.kernel, 0, &(size_t){0}, &is_function);
    if (!is_function)
        KP_CU(cuKernelGetFunction, &function, (CUkernel)launch.kernel);
    *KP_TWIN_ADD(needs) = (struct shared_memory){function, shared};
}

/* A blocking call's asynchronous form has the same arguments, and then the stream. */
static void use_form(struct kp_cuda_command *command, unsigned id)
{
    command->id = id;
    command->entry = kp_driver_entry(id);
}

static void capture_memset(const struct kp_twin_call *call, struct kp_cuda_command *command)
{
    static const unsigned forms[][3] = {
        {KP_CALL_cuMemsetD8Async, KP_CALL_cuMemsetD16Async, KP_CALL_cuMemsetD32Async},
        {KP_CALL_cuMemsetD2D8Async, KP_CALL_cuMemsetD2D16Async, KP_CALL_cuMemsetD2D32Async}};
    const char *signature = call->row->signature;
    if (kp_is_in_host_holding(command->arguments[0]))
        refuse_call(call, " on mapped host memory");
    use_form(command, forms[strchr(signature, 'M') != NULL]
                           [strchr(signature, 'd') ? 2 : strchr(signature, 'w') != NULL]);
}

/* One side of a copy between rectangles. Returns how far it reaches from its pointer, if that is
 * the host's. */
#define SETTLE_SIDE(plane, side, on_host)                                                    \
    ((plane)->side##Host = (on_host) && (plane)->side##MemoryType == CU_MEMORYTYPE_UNIFIED   \
                               ? (void *)(plane)->side##Device                               \
                               : (plane)->side##Host,                                        \
     (plane)->side##MemoryType = (on_host) ? CU_MEMORYTYPE_HOST : (plane)->side##MemoryType, \
     (on_host) ? ((plane)->side##Y + (plane)->Height - 1) * (plane)->side##Pitch +           \
                     (plane)->side##XInBytes + (plane)->WidthInBytes                         \
               : 0)

/* Returns the size of the host's side. */
static size_t capture_plane(const struct kp_twin_call *call, struct kp_cuda_command *command,
                            bool up, bool down)
{
    CUDA_MEMCPY2D *plane = &command->plane;
    *plane = *(const CUDA_MEMCPY2D *)command->arguments[0];
    if (plane->srcMemoryType == CU_MEMORYTYPE_ARRAY || plane->dstMemoryType == CU_MEMORYTYPE_ARRAY)
        refuse_call(call, " on a CUDA array");
    size_t size = SETTLE_SIDE(plane, src, up);
    size += SETTLE_SIDE(plane, dst, down);
    command->arguments[0] = (uint64_t)plane;
    command->host = up ? (uint64_t *)&plane->srcHost : down ? (uint64_t *)&plane->dstHost : NULL;
    use_form(command, KP_CALL_cuMemcpy2DAsync_v2);
    return size;
}

static void capture_copy(const struct kp_twin_call *call, struct kp_twin_operation *operation,
                         uint64_t stream)
{
    struct kp_cuda_command *command = operation->command;
    const char *signature = call->row->signature;
    unsigned flags = call->record.flags;
    bool up = flags & KP_FROM_HOST, down = flags & KP_TO_HOST;
    if (!call->record.bytes || (up && down)) {
        operation->command = NULL;
        free(command);
        return;
    }
    size_t size = up || down ? call->record.bytes : 0;
    if (signature[0] == '2') {
        size = capture_plane(call, command, up, down);
    } else if (kp_starts_with(signature, "DRN")) {
        command->host = up ? &command->arguments[1] : down ? &command->arguments[0] : NULL;
        use_form(command, up     ? KP_CALL_cuMemcpyHtoDAsync_v2
                          : down ? KP_CALL_cuMemcpyDtoHAsync_v2
                                 : KP_CALL_cuMemcpyDtoDAsync_v2);
    } else {
        refuse_call(call, "");
    }
    operation->host = (struct kp_twin_transfer){size, down, flags & KP_PINNED};
    /* The driver has taken a pageable upload when its call returns; that is no wait for the GPU. */
    operation->blocks = down ? !(flags & KP_ASYNC && flags & KP_PINNED) : up && !(flags & KP_ASYNC);
    /* Earlier work in the stream may be what fills a pinned buffer. */
    if (up && flags & KP_PINNED) {
        kp_twin_tell(KP_TWIN_DRAINING);
        kp_twin_must(KP_CU(cuStreamSynchronize, (CUstream)stream), "the program's own work");
        kp_twin_tell(KP_TWIN_CAPTURING);
    }
    if (up)
        operation->host.data = kp_twin_copy((const void *)*command->host, size);
}

struct kp_twin_operation kp_capture_command(const struct kp_twin_call *call, kp_entry *entry,
                                            const uint64_t *arguments, uint64_t stream)
{
    struct kp_cuda_command *command = kp_twin_new(sizeof *command);
    memcpy(command, &(struct kp_cuda_command){(unsigned)(call->row - kp_calls), entry},
           sizeof *command);
    memcpy(command->arguments, arguments, sizeof command->arguments);
    struct kp_twin_operation operation = {command,
                                          .is_graph = call->row->category == KP_GRAPH_LAUNCH};
    if (call->row->category == KP_LAUNCH)
        capture_launch(call, command);
    else if (call->row->category == KP_MEMSET)
        capture_memset(call, command);
    else if (call->row->category == KP_COPY)
        capture_copy(call, &operation, stream);
    command = operation.command;
    if (command && !command->stream) {
        const char *signature = kp_calls[command->id].signature;
        command->stream = &command->arguments[strchr(signature, 'S') - signature];
    }
    return operation;
}
