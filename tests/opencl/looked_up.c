/* Reaches OpenCL through dlsym, in each of the loaders that its arguments name. */
#include <dlfcn.h>

static void *loader;

#define CL(name) ((__typeof__(name) *)dlsym(loader, #name))
#include "tests/opencl/bench.h"

int main(int argc, char **argv)
{
    CHECK(dlsym(RTLD_DEFAULT, "clFinish") || !dlerror());
    CHECK(dlsym(RTLD_DEFAULT, "cuInit") || !dlerror());
    for (int i = 1; i < argc; i++) {
        CHECK(!(loader = dlopen(argv[i], RTLD_LAZY | RTLD_LOCAL)));
        CHECK(!CL(clFinish) || dlerror());
        struct bench bench = open_bench();
        cl_command_queue queue = new_queue(&bench, 0);
        cl_kernel kernel = new_kernel(&bench, new_buffer(&bench), 1);
        for (int step = 0; step < 25; step++)
            LAUNCH(queue, kernel, 0, NULL, NULL);
        CHECK(CL(clFinish)(queue));
    }
    puts("done");
    return 0;
}
