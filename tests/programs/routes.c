/* Reaches the driver without linking to it: routes ROUTE [PLUGIN] */
#include "tests/programs/workload.h"

#include <dlfcn.h>
#include <string.h>

typedef int first_resolver(const char *, void **, int, uint64_t);
typedef int second_resolver(const char *, void **, int, uint64_t, int *);

static void *open_library(const char *path, int flags)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL | flags);
    CHECK(!library);
    return library;
}

static void *find(const char *route, const char *name)
{
    void *library = open_library("libcuda.so.1", 0), *address = NULL;
    if (strcmp(route, "dlsym") == 0)
        return dlsym(library, name);
    if (strcmp(route, "resolver") == 0) {
        CHECK(((first_resolver *)dlsym(library, "cuGetProcAddress"))(name, &address, 11030, 0));
        return address;
    }
    /* As the CUDA runtime does: it asks the resolver for the empty name, and then for itself. */
    second_resolver *resolver = dlsym(library, "cuGetProcAddress_v2");
    int status;
    CHECK(resolver("", &address, 12000, 0, &status) || address || !status);
    CHECK(resolver("cuGetProcAddress", (void **)&resolver, 12000, 0, &status));
    CHECK(resolver(name, &address, 12000, 0, &status) || status);
    return address;
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        void *plugin = open_library(argv[2], strcmp(argv[1], "deepbind") == 0 ? RTLD_DEEPBIND : 0);
        return ((int (*)(void))dlsym(plugin, "main"))();
    }
#define FIND(name) find(argv[1], #name),
    run_workload(&(struct driver){DRIVER_FUNCTIONS(FIND)});
    return 0;
}
