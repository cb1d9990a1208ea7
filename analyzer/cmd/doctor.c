#include "analyzer/cmd/command.h"
#include "analyzer/cmd/doctor/checkup.h"
#include "analyzer/cmd/doctor/cuda.h"
#include "analyzer/cmd/output/output.h"
#include "analyzer/cmd/programs/install.h"

static int run(int argc, char **argv)
{
    const char *python = NULL;
    for (int option; (option = kp_read_option(&kp_doctor_command, argc, argv));) {
        if (option == 'T')
            return kp_do_trial_work();
        python = optarg;
    }
    KP_SCRATCH(scratch);
    const char *library_directory = kp_library_directory(&scratch);
    struct kp_output output;
    if (!library_directory || kp_begin_output(&output, NULL) != KP_EXIT_DONE)
        return KP_EXIT_BAD_INPUT;

    struct kp_checkup checkup = {
        .page = &output.page, .pool = &scratch, .library_directory = library_directory};
    kp_check_surroundings(&checkup);
    kp_check_perf(&checkup);
    bool has_opencl = kp_check_opencl(&checkup);
    bool has_vulkan = kp_check_vulkan(&checkup);
    kp_check_opengl(&checkup);
    bool has_cuda = kp_check_cuda(&checkup, has_opencl || has_vulkan ? KP_NOTE : KP_PROBLEM);
    if (has_cuda)
        kp_check_recording(&checkup, python);
    kp_end_line(&output.page);
    kp_print_paragraph(&output.page, "",
                       checkup.problems ? "Not ready: mend the problems above."
                       : has_cuda       ? "Ready to record."
                                        : "Ready to record, but not CUDA programs.");
    return kp_finish_output(&output, checkup.problems ? KP_EXIT_FAILED : KP_EXIT_DONE);
}

const struct kp_command kp_doctor_command = {
    .name = "doctor",
    .summary = "check that this machine is ready to record",
    .usage = "[--python FILE]",
    .description = "Checks the path to preload, clashes with other profilers, OpenCL, Vulkan, "
                   "OpenGL, the NVIDIA "
                   "driver and the GPUs. Then it makes trial recordings, from C and from Python, "
                   "which show the CUPTI that would be used, why, and whether Python lines work. "
                   "Each problem comes with its remedy, and makes the exit status 1.",
    .options =
        (const struct kp_option[]){
            {"python", 'P', "FILE", "the interpreter to try; by default python, or else python3"},
            {KP_TRIAL_OPTION, 'T', NULL, NULL},
            {0},
        },
    .examples = "kprobe doctor\nkprobe doctor --python .venv/bin/python",
    .run = run,
};
