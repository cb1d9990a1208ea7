/* Steps of known parts. It prints when they began and ended, and each part's time by a stopwatch.
 * native-parts STEPS [closes | forks | threads | loads LIBRARY...] */
#include "tests/programs/workload.h"

#include <dirent.h>
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#define PART __attribute__((noinline))
static volatile unsigned long sink;
static CUfunction kernel;

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static PART void arithmetic(void)
{
    unsigned long value = sink;
    for (int i = 0; i < 8000000; i++)
        value = value * 3 + (value >> 7);
    sink = value;
}

static int by_value(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Its time is in libc, which keeps no frame pointer, and in a function that libc calls. */
static PART void sorting(void)
{
    static int numbers[100000];
    for (int i = 0; i < 100000; i++)
        numbers[i] = i * 7919 % 100003;
    qsort(numbers, 100000, sizeof *numbers, by_value);
    sink = (unsigned long)numbers[0];
}

/* Its time is in the vDSO. */
static PART void spinning(void)
{
    for (long end = now() + 5000000; now() < end;)
        sink = 1;
}

/* A signal would make it fail. */
static PART void sleeping(void)
{
    CHECK(poll(NULL, 0, 5));
}

static PART void launching(void)
{
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
}

/* Neither perf's descriptors nor, in a child, its memory. */
static void check_that_nothing_is_shared(bool is_child)
{
    DIR *files = opendir("/proc/self/fd");
    char text[512];
    for (const struct dirent *file; (file = readdir(files));) {
        memset(text, 0, sizeof text);
        CHECK(readlinkat(dirfd(files), file->d_name, text, 100) > 0 && strstr(text, "perf_event"));
    }
    closedir(files);
    FILE *maps = fopen("/proc/self/maps", "re");
    int rings = 0;
    while (fgets(text, sizeof text, maps))
        rings += strstr(text, "[perf_event]") != NULL;
    fclose(maps);
    CHECK(rings > (is_child ? 0 : 24));
}

static void *work_briefly(void *unused)
{
    launching();
    for (int i = 0; i < 2; i++)
        arithmetic();
    return unused;
}

static void disturb(char **how, long step)
{
    if (strcmp(*how, "closes") == 0) {
        CHECK((int)syscall(SYS_close_range, 3, ~0U, 0));
    } else if (strcmp(*how, "forks") == 0) {
        int status = fork();
        if (!status) {
            check_that_nothing_is_shared(true);
            _exit(0);
        }
        CHECK(wait(&status) < 0 || status);
    } else if (strcmp(*how, "threads") == 0) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, work_briefly, NULL) || pthread_join(thread, NULL));
    } else {
        void *library = dlopen(how[1 + step % 2], RTLD_NOW);
        long start = now();
        ((void (*)(void))dlsym(library, "run"))();
        printf("%s %ld %ld\n", how[1 + step % 2], start, now());
        CHECK(dlclose(library));
    }
    check_that_nothing_is_shared(false);
}

static long last;

static long lap(void)
{
    long before = last;
    last = now();
    return last - before;
}

int main(int argc, char **argv)
{
    long spent[5] = {0};
    kernel = load_kernel(LINKED_DRIVER, "work");
    long start = last = now();
    for (long step = 0, steps = strtol(argv[1], NULL, 10); step < steps; step++) {
        arithmetic();
        spent[0] += lap();
        sorting();
        spent[1] += lap();
        spinning();
        spent[2] += lap();
        sleeping();
        spent[3] += lap();
        launching();
        spent[4] += lap();
        if (argc > 2)
            disturb(argv + 2, step);
    }
    printf("{\"start\": %ld, \"end\": %ld, \"arithmetic\": %ld, \"sorting\": %ld, "
           "\"spinning\": %ld, \"sleeping\": %ld, \"launching\": %ld}\n",
           start, last, spent[0], spent[1], spent[2], spent[3], spent[4]);
    return 0;
}
