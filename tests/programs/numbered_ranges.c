/* numbered-ranges STEPS NUMBERS: ranges with a number in their names, which comes round after so
 * many. The later half of the steps are all named "late". */
#include "tests/programs/workload.h"
#include "tests/standin/standin.h"

#include <nvtx3/nvToolsExt.h>

enum {
    LAUNCHES = 4
};

static long numbers;

static void push(const char *kind, long number)
{
    char name[256];
    snprintf(name, sizeof name, "%s, seq = %ld, sizes = %70s", kind, number % numbers, "[]");
    nvtxRangePushA(name);
}

int main(int argc, char **argv)
{
    CHECK(argc < 3);
    numbers = strtol(argv[2], NULL, 10);
    CUfunction kernel = load_kernel(LINKED_DRIVER, "work");
    for (long step = 0, steps = strtol(argv[1], NULL, 10); step < steps; step++) {
        if (step < steps / 2)
            push("step", step);
        else
            nvtxRangePushA("late");
        push("pause", step);
        standin_work(1000000);
        nvtxRangePop();
        for (int i = 0; i < LAUNCHES; i++) {
            push("op", step * LAUNCHES + i);
            CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
            nvtxRangePop();
        }
        CHECK(cuCtxSynchronize());
        nvtxRangePop();
    }
    /* Its name comes after all of the ranges'. */
    CHECK(
        cuLaunchKernel(load_kernel(LINKED_DRIVER, "last"), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    return cuCtxSynchronize();
}
