/* Forks while another thread keeps kprobe busy, in a way that holds no lock of the program's own:
 * forks look-up|switch CHILDREN */
#include "tests/programs/workload.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/wait.h>

enum {
    HANG_SECONDS = 10
};

static CUfunction kernel;
static atomic_bool done;

static CUresult launch(void)
{
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
}

static void *look_up(void *driver)
{
    while (!done)
        CHECK(!dlsym(driver, "cuLaunchKernel"));
    return NULL;
}

static void *switch_timing(void *driver)
{
    CUresult (*start)(void) = dlsym(driver, "cuProfilerStart");
    CUresult (*stop)(void) = dlsym(driver, "cuProfilerStop");
    while (!done)
        CHECK(stop() || launch() || start() || launch());
    return NULL;
}

static int see_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)module, (void)size, (void)context;
    return 0;
}

int main(int argc, char **argv)
{
    CHECK(argc != 3);
    kernel = load_kernel(LINKED_DRIVER, "work");
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, strcmp(argv[1], "switch") == 0 ? switch_timing : look_up,
                         dlopen("libcuda.so.1", RTLD_LAZY)));
    for (long children = strtol(argv[2], NULL, 10); children--;) {
        pid_t child = fork();
        if (!child) {
            alarm(HANG_SECONDS);
            dl_iterate_phdr(see_module, NULL); /* it takes the lock that loading a library does */
            launch();
            _exit(0);
        }
        int status;
        CHECK(waitpid(child, &status, 0) != child || status);
    }
    done = true;
    return pthread_join(thread, NULL);
}
