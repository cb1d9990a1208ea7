/* A contestant in tools/benchmark-recorder. For each count on standard input it makes that many
 * launches, then prints the nanoseconds they took and its resident bytes. */
#include "tests/programs/workload.h"
#include "tests/standin/standin.h"

#include <inttypes.h>
#include <sched.h>

int main(int argc, char **argv)
{
    CHECK(argc != 2);
    CUfunction kernel = load_kernel(LINKED_DRIVER, "null");
    standin_set_duration(kernel, 0);

    /* After cuInit, so that the recorder's own thread does not inherit the core. */
    cpu_set_t core;
    CPU_ZERO(&core);
    CPU_SET(strtoul(argv[1], NULL, 10), &core);
    CHECK(sched_setaffinity(0, sizeof core, &core));

    for (char line[32]; fgets(line, sizeof line, stdin);) {
        long count = strtol(line, NULL, 10);
        uint64_t start = standin_now();
        while (count--)
            CHECK(cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
        uint64_t elapsed = standin_now() - start;
        printf("%" PRIu64 " %ld\n", elapsed, resident_bytes());
        fflush(stdout);
    }
    return 0;
}
