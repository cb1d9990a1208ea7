#include "kernels/opencl/backend.h"

#include "kernels/harness/library.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_PLATFORMS = 16
};

static struct kp_library loader = {
    {"libOpenCL.so.1"}, "install ocl-icd-libopencl1, and pocl-opencl-icd for the CPU", NULL};
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_uint arguments;
static cl_mem inputs[KP_INPUTS], output;

static void check(cl_int status, const char *function)
{
    if (status == CL_INVALID_BUFFER_SIZE || status == CL_MEM_OBJECT_ALLOCATION_FAILURE)
        kp_give_up("the OpenCL device cannot hold the arrays; try a smaller size");
    if (status == CL_INVALID_WORK_GROUP_SIZE || status == CL_INVALID_WORK_ITEM_SIZE)
        kp_give_up("the OpenCL device cannot run so large a block");
    kp_check(status, function);
}

#define CL(function) KP_FUNCTION(&loader, function)
#define CALL(function, ...) check(CL(function)(__VA_ARGS__), #function)
#define CREATE(object, function, ...)                  \
    do {                                               \
        cl_int status;                                 \
        (object) = CL(function)(__VA_ARGS__, &status); \
        check(status, #function);                      \
    } while (0)

static void choose_device(void)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    CL(clGetPlatformIDs)(MOST_PLATFORMS, platforms, &count);
    const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
    for (int choice = 0; choice < 2; choice++)
        for (cl_uint i = 0; i < count && i < MOST_PLATFORMS; i++)
            if (CL(clGetDeviceIDs)(platforms[i], types[choice], 1, &device, NULL) == CL_SUCCESS)
                return;
    kp_skip(
        "there is no OpenCL %s; install pocl-opencl-icd for the CPU, or the GPU's OpenCL driver",
        count ? "device" : "platform");
}

static void give_up_with_log(cl_program program)
{
    size_t size;
    CALL(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        CALL(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    for (char *at = log; at && (at = strchr(at, '\n'));) /* a message is one line */
        *at = at[1] ? ';' : 0;
    kp_give_up("its kernel does not build: %s", log ? log : "");
}

static void build(const struct kp_contestant *contestant)
{
    cl_device_fp_config doubles = 0;
    CL(clGetDeviceInfo)(device, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof doubles, &doubles, NULL);
    if (kp_problem.doubles && !doubles)
        kp_skip("the OpenCL device has no float64");
    const char *parts[] = {kp_problem.doubles ? "typedef double real;" : "typedef float real;",
                           contestant->code};
    cl_program program;
    CREATE(program, clCreateProgramWithSource, context, 2, parts, NULL);
    if (CL(clBuildProgram)(program, 1, &device, NULL, NULL, NULL) != CL_SUCCESS)
        give_up_with_log(program);
    CREATE(kernel, clCreateKernel, program, contestant->workload);
}

/* The kernel's next argument, if the problem has this array. */
static cl_mem add_buffer(const struct kp_array *array)
{
    cl_mem buffer = NULL;
    if (array->bytes)
        CREATE(buffer, clCreateBuffer, context, CL_MEM_READ_WRITE, array->bytes, NULL);
    if (buffer && kernel)
        CALL(clSetKernelArg, kernel, arguments++, sizeof(cl_mem), &buffer);
    return buffer;
}

static void upload(void)
{
    for (int i = 0; i < KP_INPUTS && inputs[i]; i++)
        CALL(clEnqueueWriteBuffer, queue, inputs[i], CL_TRUE, 0, kp_problem.inputs[i].bytes,
             kp_problem.inputs[i].host, 0, NULL, NULL);
}

static const char *open_device(const struct kp_contestant *contestant)
{
    static char name[256];
    choose_device();
    CALL(clGetDeviceInfo, device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    CREATE(context, clCreateContext, NULL, 1, &device, NULL, NULL);
    CREATE(queue, clCreateCommandQueue, context, device, 0);
    if (contestant->code)
        build(contestant);
    for (int i = 0; i < KP_INPUTS; i++)
        inputs[i] = add_buffer(&kp_problem.inputs[i]);
    output = add_buffer(&kp_problem.output);
    upload();
    return name;
}

void kp_opencl_pass(uint64_t size)
{
    CALL(clSetKernelArg, kernel, arguments++, sizeof size, &size);
}

void kp_opencl_read_input(void)
{
    output = inputs[0];
}

void kp_opencl_launch(size_t width, size_t height, size_t group_width, size_t group_height)
{
    const size_t group[] = {group_width, group_height};
    const size_t all[] = {kp_blocks_for(width, group_width) * group_width,
                          kp_blocks_for(height, group_height) * group_height};
    CALL(clEnqueueNDRangeKernel, queue, kernel, 2, NULL, all, group, 0, NULL, NULL);
}

static void read_back(void)
{
    if (output)
        CALL(clEnqueueReadBuffer, queue, output, CL_TRUE, 0, kp_problem.output.bytes,
             kp_problem.output.host, 0, NULL, NULL);
}

static void finish(void)
{
    CALL(clFinish, queue);
}

const struct kp_backend kp_opencl = {open_device, upload, read_back, finish};
