/* The contestant for the native workloads: native SOCKET. See contest.py for the protocol. */
#include "tools/overhead/gpu.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    GRAPH_NODES = 100,
    WARM_UP = 8 /* the GPU has been serving another process, and must switch to this one */
};

static CUstream stream;
static CUgraphExec graph;

static double run(const char *workload, long steps)
{
    int is_graph = strcmp(workload, "graph") == 0, waits = strcmp(workload, "sync") == 0;
    if (is_graph && !graph)
        graph = capture(stream, 0, GRAPH_NODES);
    double start = seconds();
    for (long i = 0; i < steps; i++) {
        if (is_graph)
            CHECK(cuGraphLaunch(graph, stream));
        else
            launch(stream, 0);
        if (waits)
            CHECK(cuStreamSynchronize(stream));
    }
    CHECK(cuStreamSynchronize(stream));
    return (seconds() - start) / (double)steps;
}

int main(int argc, char **argv)
{
    CHECK(argc != 2);
    set_up_gpu();
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", argv[1]);
    int referee = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(connect(referee, (struct sockaddr *)&address, sizeof address));
    dprintf(referee, "%d\n", getpid());
    FILE *requests = fdopen(referee, "r");
    for (char line[64]; fgets(line, sizeof line, requests);) {
        char *workload;
        long steps = strtol(line, &workload, 10);
        *strchrnul(workload, '\n') = 0;
        run(workload + 1, WARM_UP);
        dprintf(referee, "%g\n", run(workload + 1, steps));
    }
    return 0;
}
