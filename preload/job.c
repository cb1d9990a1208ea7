#include "preload/job.h"

#include "preload/journal.h"

#include <limits.h>
#include <stdlib.h>

long kp_rank = -1;

/* Innermost first: srun starts mpirun or torchrun, and their processes inherit its variables. */
static const struct {
    const char *name, *rank, *local_rank, *world_size;
} launchers[] = {
    {"torchrun", "RANK", "LOCAL_RANK", "WORLD_SIZE"},
    {"openmpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"pmi", "PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE"},
    {"slurm", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_NTASKS"},
};

static long number(const char *variable)
{
    const char *text = secure_getenv(variable);
    char *end;
    long value = text ? strtol(text, &end, 10) : -1;
    return value >= 0 && value <= INT_MAX && end != text && !*end ? value : -1;
}

static void describe(const char *key, const char *variable)
{
    long value = number(variable);
    if (value >= 0)
        kp_journal_property(key, "%ld", value);
}

void kp_describe_job(void)
{
    for (size_t i = 0; kp_rank < 0 && i < sizeof launchers / sizeof *launchers; i++) {
        kp_rank = number(launchers[i].rank);
        if (kp_rank < 0)
            continue;
        kp_journal_property("launcher", "%s", launchers[i].name);
        describe("rank", launchers[i].rank);
        describe("local_rank", launchers[i].local_rank);
        describe("world_size", launchers[i].world_size);
    }
}
