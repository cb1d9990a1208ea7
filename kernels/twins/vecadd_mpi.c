/* Each rank adds its own slice, and a step ends when all have. vecadd_mpi.sh compiles and runs
 * this. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static REAL *a, *b, *sum;
static size_t count;
static int rank;

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* Returns when the first step began. */
static long long run_steps(long steps)
{
    MPI_Barrier(MPI_COMM_WORLD);
    long long start = now();
    for (long step = 0; step < steps; step++) {
        for (size_t i = 0; i < count; i++)
            sum[i] = a[i] + b[i];
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return start;
}

static int set_up(size_t total, size_t ranks)
{
    if (3 * total * sizeof *a / (size_t)getpagesize() > (size_t)sysconf(_SC_PHYS_PAGES) / 4 * 3)
        return 0;
    count = total * (rank + 1) / ranks - total * rank / ranks;
    a = malloc(3 * (count + 1) * sizeof *a);
    if (!a)
        return 0;
    b = a + count;
    sum = b + count;
    for (size_t i = 0; i < count; i++) {
        a[i] = (REAL)(i % 17);
        b[i] = (REAL)(i % 19);
        sum[i] = -1;
    }
    return 1;
}

static int is_right(void)
{
    for (size_t i = 0; i < count; i++)
        if (sum[i] != (REAL)(i % 17 + i % 19))
            return 0;
    return 1;
}

static int all_agree(int mine, const char *complaint)
{
    int all = 0;
    MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (!all && rank == 0)
        printf("@fail %s\n", complaint);
    return all;
}

/* A blocking broadcast would spin on every core while the other contestants take their turns. */
static int await_request(long request[2])
{
    char line[64], *rest;
    request[0] = -1;
    if (rank == 0 && fgets(line, sizeof line, stdin)) {
        request[0] = strtol(line, &rest, 10);
        request[1] = strtol(rest, NULL, 10);
    }
    MPI_Request broadcast;
    MPI_Ibcast(request, 2, MPI_LONG, 0, MPI_COMM_WORLD, &broadcast);
    for (int done = 0; MPI_Request_get_status(broadcast, &done, MPI_STATUS_IGNORE), !done;)
        usleep(2000);
    MPI_Wait(&broadcast, MPI_STATUS_IGNORE);
    return request[0] >= 0;
}

static void serve(int ranks)
{
    if (rank == 0)
        puts("@set");
    if (!await_request((long[2]){0}))
        return;
    long long start = run_steps(1), first = now() - start;
    if (!all_agree(is_right(), "its result is wrong"))
        return;
    if (rank == 0)
        printf("@first %lld\n@ready C on the CPU, %d MPI ranks\n", first, ranks);
    for (long request[2] = {0}; await_request(request);) {
        run_steps(request[0]);
        start = run_steps(request[1]);
        if (rank == 0)
            printf("@took %lld %lld\n", start, now());
    }
}

int main(int argc, char **argv)
{
    int ranks;
    setvbuf(stdout, NULL, _IOLBF, 0);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (all_agree(set_up(strtoull(argv[1], NULL, 10), (size_t)ranks), "the host is out of memory"))
        serve(ranks);
    MPI_Finalize();
    return 0;
}
