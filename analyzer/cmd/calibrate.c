#include "analyzer/cmd/calibrate.h"

#include "analyzer/cmd/calibrate/experiments.h"
#include "analyzer/cmd/calibrate/race.h"
#include "analyzer/cmd/command.h"
#include "analyzer/cmd/programs/install.h"
#include "analyzer/render/media/media.h"
#include "analyzer/util/spread.h"
#include "analyzer/util/text.h"
#include "trace/calibration_path.h"
#include "trace/directories.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>

/* Makes the cache's directory and locks it until the descriptor is closed, since two calibrations
 * at once, as under mpirun, would time each other. Returns -1 if it cannot be written to. */
static int lock_cache(const char *path, struct kp_pool *pool)
{
    kp_make_parents(kp_format(pool, "%s", path));
    int lock = open(kp_format(pool, "%s.lock", path), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock >= 0)
        flock(lock, LOCK_EX);
    return lock;
}

static const char *measure_and_save(struct kp_calibration *calibration, const char *path,
                                    struct kp_pool *pool)
{
    const char *problem = kp_run_race(calibration, pool);
    if (problem)
        return problem;
    const char *draft = kp_format(pool, "%s.new", path);
    FILE *file = fopen(draft, "we");
    if (file) {
        fprintf(file, "device=%s\n", calibration->device);
        for (int cost = 0; cost < KP_COST_COUNT; cost++)
            if (calibration->ns[cost] != KP_UNKNOWN)
                fprintf(file, "%s=%" PRId64 "\n", kp_cost_descriptions[cost].name,
                        calibration->ns[cost]);
    }
    if (!file || fclose(file) != 0 || rename(draft, path) != 0)
        return kp_format(pool, "cannot write %s: %s", path, strerror(errno));
    return NULL;
}

void kp_calibrate_if_needed(void)
{
    KP_SCRATCH(scratch);
    char path[PATH_MAX];
    int lock =
        kp_calibration_path(path) && access(path, F_OK) != 0 ? lock_cache(path, &scratch) : -1;
    if (lock < 0)
        return;
    struct kp_calibration calibration;
    if (access(path, F_OK) != 0 && !measure_and_save(&calibration, path, &scratch))
        kp_note("calibrated this machine, once, into %s", path);
    close(lock);
}

static void print_calibration(const struct kp_calibration *calibration, const char *path,
                              struct kp_pool *pool)
{
    static const struct kp_column columns[] = {{NULL, "time", KP_CELL_TIME},
                                               {NULL, "cost", KP_CELL_WORDS, KP_LABEL},
                                               {NULL, "meaning", KP_CELL_WORDS, KP_PROSE},
                                               {0}};
    struct kp_sheet sheet = {NULL, columns, pool, .obvious = true};
    for (int cost = 0; cost < KP_CALIBRATED_COSTS; cost++)
        KP_SHEET_ROW(&sheet, kp_integer_cell(calibration->ns[cost]),
                     kp_text_cell(kp_cost_descriptions[cost].name),
                     kp_text_cell(kp_cost_descriptions[cost].meaning));
    struct kp_document document = {&kp_text, kp_page_for(stdout)};
    kp_put_block(&document, KP_BLOCK_TITLE, calibration->device, NULL);
    kp_put_sheet(&document, &sheet);
    if (calibration->ns[KP_COST_PROBE_LAUNCH] == KP_UNKNOWN)
        kp_put_block(
            &document, KP_BLOCK_REMARK, NULL,
            "No CUPTI could be used, so some costs are left out. KPROBE_CUPTI can name one.");
    printf("\nSaved in %s\n", kp_printable(pool, path));
}

static int run(int argc, char **argv)
{
    int option = kp_read_option(&kp_calibrate_command, argc, argv);
    if (option == 'W')
        return kp_serve_experiments();
    if (option) {
        kp_calibrate_if_needed();
        return KP_EXIT_DONE;
    }

    KP_SCRATCH(scratch);
    char path[PATH_MAX];
    if (!kp_library_directory(&scratch))
        return KP_EXIT_BAD_INPUT;
    if (!kp_calibration_path(path))
        return kp_fail("nowhere to keep the calibration: set HOME or XDG_CACHE_HOME");
    int lock = lock_cache(path, &scratch);
    if (lock < 0)
        return kp_fail("cannot write %s: %s", path, strerror(errno));
    struct kp_calibration calibration;
    const char *problem = measure_and_save(&calibration, path, &scratch);
    close(lock);
    if (problem)
        return kp_fail("cannot calibrate: %s", problem);
    print_calibration(&calibration, path, &scratch);
    return KP_EXIT_DONE;
}

const struct kp_command kp_calibrate_command = {
    .name = "calibrate",
    .summary = "measure this machine's costs, on which predictions rest",
    .usage = "",
    .description =
        "Takes a few seconds to measure what launches, syncs, graphs and copies cost on the first "
        "visible GPU, and what recording adds to each. Later traces carry a copy. Run it on an "
        "idle machine, and again after changing the GPU or its driver. `kprobe run` does it the "
        "first time.",
    .options = (const struct kp_option[]){{KP_WORKER_OPTION, 'W'}, {"if-needed", 'N'}, {0}},
    .examples = "kprobe calibrate",
    .run = run,
};
