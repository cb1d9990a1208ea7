/* The contestant for the native workloads: native SOCKET. See contest.py for the protocol. */
#include "tools/overhead/gpu.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    GRAPH_NODES = 100
};

static CUstream stream;
static CUgraphExec graphs[2];

static double run(const char *workload, long steps, unsigned phase)
{
    int is_graph = strcmp(workload, "graph") == 0;
    /* The GPU has been serving another process, and must switch to this one. */
    launch(stream, 0);
    CHECK(cuStreamSynchronize(stream));
    double start = seconds();
    for (long i = 0; i < steps; i++) {
        if (is_graph) {
            CHECK(cuGraphLaunch(graphs[phase], stream));
            CHECK(cuStreamSynchronize(stream));
        } else {
            CHECK(cuLaunchKernel(null_kernel, 1 + phase, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
        }
    }
    CHECK(cuStreamSynchronize(stream));
    return (seconds() - start) / (double)steps;
}

int main(int argc, char **argv)
{
    CHECK(argc != 2);
    set_up_gpu();
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    for (int phase = 0; phase < 2; phase++) {
        graphs[phase] = capture(stream, 0, GRAPH_NODES);
        CHECK(cuGraphLaunch(graphs[phase], stream));
    }

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", argv[1]);
    int referee = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(connect(referee, (struct sockaddr *)&address, sizeof address));
    dprintf(referee, "%d\n", getpid());
    FILE *requests = fdopen(referee, "r");
    for (char line[64]; fgets(line, sizeof line, requests);) {
        char *workload;
        long steps = strtol(line, &workload, 10);
        unsigned phase = strtol(workload, &workload, 10) != 0;
        *strchrnul(workload, '\n') = 0;
        dprintf(referee, "%g\n", run(workload + 1, steps, phase));
    }
    return 0;
}
