/* A plugin that checks what dlsym, dlerror and errno must do with or without kprobe. It is opened
 * with RTLD_LOCAL, so it and the driver are in no scope but its own. */
#include "tests/programs/workload.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#define EXPECT(condition) CHECK(!(condition))

static bool complains_of(const char *name)
{
    const char *error = dlerror();
    return error && strstr(error, name);
}

static void check_scopes(void)
{
    EXPECT(dlsym(RTLD_DEFAULT, "standin_work"));
    EXPECT(dlsym(RTLD_NEXT, "standin_work"));
    EXPECT(dlsym(RTLD_DEFAULT, "cuInit"));
    EXPECT(dlsym(RTLD_NEXT, "cuInit"));
    EXPECT(!dlerror());
    EXPECT(!dlsym(RTLD_NEXT, "main") && complains_of("main"));
}

static void check_errors(void *driver)
{
    EXPECT(dlsym(driver, "cuLaunchKernel") && !dlerror());
    EXPECT(dlsym(driver, "cuDriverGetVersion") && !dlerror());
    EXPECT(!dlsym(driver, "cuNoSuchCall") && complains_of("cuNoSuchCall"));
    EXPECT(!dlsym(driver, "PyInit_nothing") && complains_of("PyInit_nothing"));
    EXPECT(!dlsym(dlopen("libc.so.6", RTLD_LAZY), "cuInit") && complains_of("cuInit"));

    /* The tests run this on the older driver. */
    EXPECT(!dlsym(driver, "cuCtxSynchronize_v2") && complains_of("cuCtxSynchronize_v2"));
    EXPECT(!dlsym(RTLD_DEFAULT, "cuCtxSynchronize_v2") && complains_of("cuCtxSynchronize_v2"));
}

int main(void)
{
    errno = EDOM;
    CHECK(cuInit(0));
    EXPECT(errno == EDOM && !dlerror());

    check_scopes();
    check_errors(dlopen("libcuda.so.1", RTLD_LAZY));

    CUfunction kernel = load_kernel(LINKED_DRIVER, "work");
    errno = ERANGE;
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    EXPECT(cuLaunchKernel(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL) ==
           CUDA_ERROR_INVALID_HANDLE);
    EXPECT(errno == ERANGE && !dlerror());
    CHECK(cuCtxSynchronize());
    puts("done");
    return 0;
}
