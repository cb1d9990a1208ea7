#include "preload/output/job.h"

#include "preload/output/journal.h"
#include "trace/secrets.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

long kp_rank = -1;

/* Innermost first: srun starts mpirun or torchrun, and their processes inherit its variables. */
static const struct {
    const char *name, *rank, *local_rank, *world_size;
} launchers[] = {
    {"torchrun", "RANK", "LOCAL_RANK", "WORLD_SIZE"},
    {"openmpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"pmi", "PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE"},
    {"pals", "PALS_RANKID", "PALS_LOCAL_RANKID", NULL},
    {"pmix", "PMIX_RANK", NULL, NULL},
    {"flux", "FLUX_TASK_RANK", "FLUX_TASK_LOCAL_ID", "FLUX_JOB_SIZE"},
    {"slurm", "SLURM_PROCID", "SLURM_LOCALID", "SLURM_NTASKS"},
};

static long number(const char *variable)
{
    const char *text = variable ? secure_getenv(variable) : NULL;
    char *end;
    long value = text ? strtol(text, &end, 10) : -1;
    return value >= 0 && value <= INT_MAX && end != text && !*end ? value : -1;
}

/* Slurm also gives rank 0 to a batch script and to an interactive shell, and so to all that they
 * start. Those are a job's only task, or belong to no numbered step. */
static bool is_slurm_shell(void)
{
    return number("SLURM_PROCID") == 0 &&
           (number("SLURM_NTASKS") <= 1 ||
            (number("SLURM_JOB_ID") >= 0 && number("SLURM_STEP_ID") < 0));
}

/* What the innermost launcher leaves out is taken from one that gives the same rank. */
void kp_describe_job(void)
{
    long local_rank = -1, world_size = -1;
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        long rank = number(launchers[i].rank);
        if (rank < 0 || (strcmp(launchers[i].name, "slurm") == 0 && is_slurm_shell()))
            continue;
        if (kp_rank < 0) {
            kp_rank = rank;
            kp_journal_property("launcher", "%s", launchers[i].name);
            kp_journal_property("rank", "%ld", rank);
        }
        if (rank == kp_rank && local_rank < 0)
            local_rank = number(launchers[i].local_rank);
        if (rank == kp_rank && world_size < 0)
            world_size = number(launchers[i].world_size);
    }
    if (local_rank >= 0)
        kp_journal_property("local_rank", "%ld", local_rank);
    if (world_size >= 0)
        kp_journal_property("world_size", "%ld", world_size);
}

void kp_describe_command(void)
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    if (!file)
        return;
    char *previous = NULL, *word = NULL;
    for (size_t size; getdelim(&word, &size, 0, file) > 0; word = NULL) {
        char *masked = kp_mask_secrets(previous ? previous : "", word);
        if (masked)
            kp_journal_property("argument", "%s", masked);
        free(masked);
        free(previous);
        previous = word;
    }
    free(previous);
    free(word);
    fclose(file);
}
