/* Four threads make calls that compress badly while the main one forks: stress CALLS FORKS */
#include "tests/programs/workload.h"

#include <pthread.h>
#include <sys/wait.h>

enum {
    THREADS = 4
};

static long calls;

static void *work(void *seed)
{
    uint64_t random = (uintptr_t)seed;
    for (long i = 0; i < calls; i++) {
        random = random * 6364136223846793005 + 1;
        CHECK(cuMemMap(random, random * random, 0, 0, 0));
    }
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc != 3);
    CHECK(cuInit(0));
    calls = strtol(argv[1], NULL, 10) / THREADS;
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, (void *)(intptr_t)i));
    for (long forks = strtol(argv[2], NULL, 10); forks--;) {
        int status;
        pid_t child = fork();
        if (child == 0)
            exit(7);
        CHECK(waitpid(child, &status, 0) != child || WEXITSTATUS(status) != 7);
    }
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL));
    puts("done");
    return 0;
}
