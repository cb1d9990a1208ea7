/* One call of each kind whose arguments kprobe reads. */
#include "tests/opencl/bench.h"

#define NO_EVENTS 0, NULL, NULL

static const size_t origin[3], region[3] = {8, 4, 1};
static char host[BUFFER_BYTES];

static void use_buffers(const struct bench *bench, cl_command_queue queue)
{
    cl_mem first = new_buffer(bench), second = new_buffer(bench);
    CHECK(clEnqueueWriteBuffer(queue, first, CL_FALSE, 0, 100, host, NO_EVENTS));
    CHECK(clEnqueueCopyBuffer(queue, first, second, 0, 0, 200, NO_EVENTS));
    CHECK(clEnqueueFillBuffer(queue, first, &(int){0}, sizeof(int), 0, 300, NO_EVENTS));
    CHECK(clEnqueueReadBufferRect(queue, first, CL_TRUE, origin, origin, region, 0, 0, 0, 0, host,
                                  NO_EVENTS));
    const cl_map_flags ways[] = {CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION};
    for (int i = 0; i < 3; i++) {
        void *mapped = clEnqueueMapBuffer(queue, second, CL_TRUE, ways[i], 0, 4, NO_EVENTS, NULL);
        CHECK(clEnqueueUnmapMemObject(queue, second, mapped, NO_EVENTS));
    }
    CHECK(clRetainMemObject(first));
    CHECK(clReleaseMemObject(first));
    CHECK(clReleaseMemObject(first));
}

static void use_image(const struct bench *bench, cl_command_queue queue)
{
    cl_image_desc size = {CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 4};
    cl_mem image =
        clCreateImage(bench->context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &size, NULL, NULL);
    CHECK(clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 0, 0, host, NO_EVENTS));
}

int main(void)
{
    struct bench bench = open_bench();
    cl_command_queue queue = new_queue(&bench, 0);
    cl_kernel kernel = new_kernel(&bench, new_buffer(&bench), 1);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){8, 6}, (size_t[]){4, 2},
                                 NO_EVENTS));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){8}, NULL, NO_EVENTS));
    CHECK(clEnqueueTask(queue, kernel, NO_EVENTS));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 0, NULL, NULL, NULL, NO_EVENTS) == CL_SUCCESS);
    use_buffers(&bench, queue);
    use_image(&bench, queue);
    return 0;
}
