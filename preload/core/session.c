#include "preload/core/session.h"

#include "cupti/subscriber.h"
#include "preload/base/message.h"
#include "preload/base/settings.h"
#include "preload/core/ending.h"
#include "preload/core/job.h"
#include "preload/core/level.h"
#include "preload/cuda/driver.h"
#include "preload/cuda/driver_queries.h"
#include "preload/output/journal.h"
#include "preload/output/output.h"
#include "preload/stacks/runtime.h"
#include "trace/calibration_path.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

KP_HOT_DATA _Atomic enum kp_session_state kp_session_state;
KP_HOT_DATA atomic_bool kp_session_has_cuda;

static pid_t expecting_gpu; /* the process that loaded such a framework */
static bool preloaded;      /* rather than loaded through a variable left in the environment */
static bool injected;       /* the driver is told to start our subscriber */

/* Points a variable that names a tool's library at this one, unless another tool has it. */
static bool claim_variable(const char *name, const char *library)
{
    const char *value = getenv(name);
    if (value && *value && strcmp(basename(value), basename(library)) != 0)
        return false;
    return setenv(name, library, 1) == 0;
}

static void prepare(void)
{
    int error = errno;
    const struct kp_settings *settings = kp_settings();
    kp_message_init();
    /* Registered before those of the program, it runs after them. */
    at_quick_exit(kp_end_abruptly);

    Dl_info self;
    preloaded = kp_probe_symbol(dlopen(NULL, RTLD_LAZY), "InitializeInjection") &&
                dladdr((void *)prepare, &self);
    if (!preloaded)
        kp_session_state = KP_STOPPED;
    char *path = preloaded ? realpath(self.dli_fname, NULL) : NULL;
    if (path && settings->mode != KP_MODE_HOST)
        injected = claim_variable("CUDA_INJECTION64_PATH", path);
    if (path)
        claim_variable("NVTX_INJECTION64_PATH", path);
    free(path);
    errno = error;
}

__attribute__((constructor)) void kp_session_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
}

bool kp_session_wants_device_times(void)
{
    kp_session_prepare();
    return injected;
}

/* Makes a property of each entry in a file. */
static void copy_entries(const char *key, const char *path, char separator)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *entry = NULL;
    for (size_t size; getdelim(&entry, &size, separator, file) > 0;)
        kp_journal_property(key, "%.*s", (int)(strchrnul(entry, separator) - entry), entry);
    free(entry);
    fclose(file);
}

static void describe_process(void)
{
    kp_journal_property("kprobe", "%s", KP_VERSION);
    kp_journal_property("host", "%s", kp_settings()->host);
    kp_journal_property("pid", "%d", getpid());
    kp_describe_job();

    kp_describe_command();
    static char calibration[PATH_MAX];
    if (kp_calibration_path(calibration))
        copy_entries("calibration", calibration, '\n');
}

/* Function ids are table rows plus one. The rest of the recorder counts on it. */
static bool define_functions(void)
{
    for (unsigned id = 0; id < kp_row_count; id++) {
        struct kp_function_record record = {kp_journal_string(kp_calls[id].name),
                                            kp_calls[id].category,
                                            id < kp_call_count ? KP_API_CUDA : KP_API_OPENCL};
        if (kp_journal_define(KP_RECORD_FUNCTION, &record) != id + 1)
            return false;
    }
    return true;
}

/* The driver starts the subscriber inside cuInit, so by now it is running or never will be. */
void kp_session_add_cuda(void)
{
    if (atomic_exchange(&kp_session_has_cuda, true))
        return;
    if (!kp_queries_init() && kp_session_abandon())
        kp_say("cannot start recording: the driver is not libcuda.so.1");
    if (kp_mode == KP_MODE_HOST || kp_session_state == KP_STOPPED)
        return;
    const char *problem =
        injected ? kp_subscriber_problem() : "another tool has set CUDA_INJECTION64_PATH";
    if (!problem) {
        kp_level_add_subscriber();
        return;
    }
    kp_warn("no-device-times", "recording host calls only: %s", problem);
    kp_level_end_timing();
    kp_journal_property("mode", "%s", kp_mode_names[KP_MODE_HOST]);
}

/* The child has none of our threads, and the driver does not survive a fork either. */
static void stop_in_child(void)
{
    kp_session_state = KP_STOPPED;
}

/* Destructors run after exit handlers, so the calls that those make are still recorded. */
__attribute__((destructor)) static void finish(void)
{
    kp_end_at_exit();
    if (kp_session_state == KP_IDLE && expecting_gpu == getpid() && !kp_settings()->quiet) {
        kp_say("NOTHING RECORDED: Taichi never used CUDA. Ask for it with ti.init(arch=ti.cuda); "
               "without the unversioned libcuda.so it falls back to the CPU");
    }
}

void kp_session_start(bool by_cuda)
{
    enum kp_session_state expected = KP_IDLE;
    if (!atomic_compare_exchange_strong(&kp_session_state, &expected, KP_STARTING))
        return;
    pthread_atfork(NULL, NULL, stop_in_child);

    describe_process();
    if (*kp_settings()->problems)
        kp_warn("bad-setting", "%s", kp_settings()->problems);
    kp_mode = kp_settings()->mode;
    kp_journal_property("mode", "%s", kp_mode_names[kp_mode]);
    if (by_cuda)
        kp_session_add_cuda();
    kp_level_start();
    kp_find_interpreter();

    expected = KP_STARTING;
    bool ready = define_functions();
    if (atomic_compare_exchange_strong(&kp_session_state, &expected, KP_RECORDING) &&
        !(ready && kp_output_start() && kp_ending_start()) && kp_session_abandon())
        kp_say("cannot start recording: out of memory or threads");
}

bool kp_session_abandon(void)
{
    return atomic_exchange(&kp_session_state, KP_STOPPED) != KP_STOPPED;
}

void kp_session_expect_gpu(void)
{
    expecting_gpu = getpid();
}
