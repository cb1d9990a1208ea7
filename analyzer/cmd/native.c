#include "analyzer/cmd/calibrate.h"
#include "analyzer/cmd/command.h"
#include "analyzer/cmd/native/runs.h"
#include "analyzer/cmd/output/output.h"
#include "analyzer/cmd/programs/install.h"
#include "analyzer/cmd/programs/process.h"
#include "analyzer/render/results/results.h"
#include "trace/time_setting.h"

#include <unistd.h>

static const double usual_patience_ns = 30e9;

static int measure(struct kp_native_request *request, const struct kp_output *output,
                   const char *format, struct kp_pool *pool)
{
    kp_note("the program will run twice, and be stopped early: first to find its step, then to "
            "capture it");
    /* If its input is a file, each run reads it from the same place. */
    off_t input = lseek(STDIN_FILENO, 0, SEEK_CUR);
    KP_CLEANUP(kp_close_trace) struct kp_trace trace = {0};
    int status = kp_scout(request, &trace, pool);
    if (input >= 0)
        lseek(STDIN_FILENO, input, SEEK_SET);
    struct kp_native native = {&trace.analysis};
    if (status == KP_EXIT_DONE)
        status = kp_run_twin(request, &native, pool);
    if (status != KP_EXIT_DONE)
        return status;
    kp_build_ladder(&native, pool);
    kp_write_native(&output->page, format, &native);
    return native.twin.check == KP_TWIN_DIFFERENT ? KP_EXIT_FAILED : KP_EXIT_DONE;
}

static int run(int argc, char **argv)
{
    KP_SCRATCH(scratch);
    struct kp_native_request request = {.patience_ns = usual_patience_ns};
    const char *format = "text", *path = NULL;
    for (int option; (option = kp_read_option(&kp_native_command, argc, argv));) {
        uint64_t time = 0;
        if (option == 'T' && !(kp_parse_time_setting(optarg, &time) && time))
            return kp_fail("--timeout takes " KP_TIME_SETTING_FORM ", not '%s'", optarg);
        if (option == 'T')
            request.patience_ns = (double)time;
        else if (option == 'F')
            format = optarg;
        else if (option == 'o')
            path = optarg;
        else if (option == 'E')
            request.keep = optarg;
        else
            kp_take_window_option(&request.window, option, optarg);
    }
    if (optind == argc)
        return kp_fail("native needs a program; see kprobe native --help");
    request.program = argv + optind;
    int error = request.keep ? kp_directory_error(request.keep) : 0;
    if (error)
        return kp_fail("cannot keep the traces in %s: %s", request.keep, strerror(error));
    const char *library_directory = kp_library_directory(&scratch);
    struct kp_output output;
    if (!library_directory || kp_begin_output(&output, path) != KP_EXIT_DONE)
        return KP_EXIT_BAD_INPUT;
    kp_calibrate_if_needed();
    kp_preload_from(library_directory);
    kp_catch_interrupts();
    const char *problem = kp_make_directory(&request.folder, NULL, "native", &scratch);
    if (problem)
        return kp_finish_output(&output, kp_fail("%s", problem));
    int status = measure(&request, &output, format, &scratch);
    kp_remove_traces(request.folder);
    return kp_finish_output(&output, status);
}

const struct kp_command kp_native_command = {
    .name = "native",
    .summary = "run a program's own step again from C, and time the two",
    .usage = "[--loop FILE:LINE] [--keep DIR] [OPTION...] -- PROGRAM...",
    .description =
        "Captures a few steady steps of PROGRAM, issues the same kernels and copies from C, checks "
        "that they leave the same bytes on the device, and times them.\n"
        "PROGRAM runs twice and is killed part-way, with all that it has started. Its output goes "
        "to standard error. The exit status is 1 if the check fails, and 2 if no twin could be "
        "run.",
    .operands = "PROGRAM",
    .options =
        (const struct kp_option[]){
            KP_LOOP_OPTIONS,
            {"keep", 'E', "DIR", "keep the traces of the program and its twin there"},
            {"timeout", 'T', "TIME", "give up on a twin that is stuck for so long (default: 30s)"},
            {"format", 'F', KP_FORMAT_NAMES, "text is the default"},
            KP_OUTPUT_OPTION,
            {0},
        },
    .examples = "kprobe native -- python sim.py\nkprobe native --keep traces -- python train.py",
    .run = run,
};
