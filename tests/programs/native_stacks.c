/* Launches from stacks of some shape: native-stacks tree BITS | deep DEPTH... | plugins PATH... */
#include "tests/programs/workload.h"

#include <dlfcn.h>

/* The store after each call keeps it from becoming a jump. */
#define FRAME __attribute__((noinline))
static volatile int sink;
static CUfunction kernel;

static void tree(unsigned bits, unsigned levels);

// NOLINTBEGIN(misc-no-recursion)
static FRAME void left(unsigned bits, unsigned levels)
{
    tree(bits, levels);
    sink = 1;
}

static FRAME void right(unsigned bits, unsigned levels)
{
    volatile char larger[100] = {0};
    tree(bits, levels);
    sink = (unsigned char)larger[0];
}

static FRAME void tree(unsigned bits, unsigned levels)
{
    if (levels)
        (bits & 1 ? right : left)(bits >> 1, levels - 1);
    else
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    sink = 2;
}

static FRAME void deep(long depth)
{
    if (depth > 1)
        deep(depth - 1);
    else
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    sink = 3;
}
// NOLINTEND(misc-no-recursion)

static FRAME void train(long depth)
{
    deep(depth);
    sink = 4;
}

static FRAME void validate(long depth)
{
    deep(depth);
    sink = 5;
}

/* Each is loaded by the same name if there is one. */
static void run_plugin(const char *path, const char *name)
{
    CHECK(name && rename(path, name));
    void *plugin = dlopen(name ? name : path, RTLD_NOW);
    CHECK(!plugin);
    void (*run)(CUfunction) = (void (*)(CUfunction))dlsym(plugin, "run");
    printf("%p\n", (void *)run);
    run(kernel);
    CHECK(dlclose(plugin));
}

int main(int argc, char **argv)
{
    kernel = load_kernel(LINKED_DRIVER, "work");
    for (int i = 2; i < argc; i++) {
        unsigned number = (unsigned)strtol(argv[i], NULL, 10);
        if (strcmp(argv[1], "tree") == 0)
            for (unsigned path = 0; path < 2U << number; path++)
                tree(path, number);
        else if (strcmp(argv[1], "deep") == 0)
            for (int turn = 0; turn < 4; turn++)
                (turn % 2 ? validate : train)(number);
        else
            run_plugin(argv[i], getenv("PLUGIN_NAME"));
    }
    CHECK(cuCtxSynchronize());
    return 0;
}
