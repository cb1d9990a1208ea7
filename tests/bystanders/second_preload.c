/* Another tool's preload: it counts allocations and launches, and prints the launches at exit. It
 * finds the real functions with RTLD_NEXT or, if built BY_HANDLE, in the libraries themselves. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef BY_HANDLE
#define REAL(library, name) ((__typeof__(name) *)dlsym(dlopen(library, RTLD_LAZY), #name))
#else
#define REAL(library, name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#endif

static _Atomic int launches, allocations;

/* As in a heap profiler, the first look-up comes before any constructor has run. */
void *malloc(size_t size)
{
    static void *(*_Atomic real)(size_t);
    if (!real)
        real = (void *(*)(size_t))dlsym(RTLD_NEXT, "malloc");
    allocations++;
    void *(*function)(size_t) = real;
    return function(size);
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned x, unsigned y, unsigned z, unsigned width,
                        unsigned height, unsigned depth, unsigned shared, CUstream stream,
                        void **arguments, void **extra)
{
    launches++;
    return REAL("libcuda.so.1", cuLaunchKernel)(kernel, x, y, z, width, height, depth, shared,
                                                stream, arguments, extra);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint count, const cl_event *awaited, cl_event *event)
{
    launches++;
    return REAL("libOpenCL.so.1", clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global,
                                                          local, count, awaited, event);
}

cl_int clGetEventInfo(cl_event event, cl_event_info what, size_t room, void *answer, size_t *size)
{
    return REAL("libOpenCL.so.1", clGetEventInfo)(event, what, room, answer, size);
}

__attribute__((destructor)) static void show_counts(void)
{
    if (launches && allocations)
        printf("the other tool saw %d launches\n", launches);
}
