#include "preload/core/session.h"

#include "preload/base/message.h"
#include "preload/base/settings.h"
#include "preload/core/backend.h"
#include "preload/core/ending.h"
#include "preload/core/gate.h"
#include "preload/core/level.h"
#include "preload/core/thread.h"
#include "preload/output/job.h"
#include "preload/output/journal.h"
#include "preload/output/output.h"
#include "preload/stacks/runtime.h"
#include "preload/stacks/sampler/sampler.h"
#include "preload/stacks/sources.h"
#include "trace/calibration_path.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

uint8_t kp_categories[KP_MOST_FUNCTIONS];

bool kp_claim_variable(const char *name, const char *library)
{
    const char *value = getenv(name);
    if (value && *value && strcmp(basename(value), basename(library)) != 0)
        return false;
    return setenv(name, library, 1) == 0;
}

static bool preloaded;

static void prepare(void)
{
    int error = errno;
    kp_settings(); /* as they are now, before the program can change them */
    kp_message_init();
    /* Registered before those of the program, it runs after them. */
    at_quick_exit(kp_end_abruptly);

    /* It may also have been loaded through a variable that was left in the environment. */
    Dl_info self;
    preloaded = kp_probe_symbol(dlopen(NULL, RTLD_LAZY), "InitializeInjection") &&
                dladdr((void *)prepare, &self);
    if (!preloaded)
        kp_session_state = KP_STOPPED;
    char *path = preloaded ? realpath(self.dli_fname, NULL) : NULL;
    KP_EACH_BACKEND (backend)
        if (path && backend->prepare)
            backend->prepare(path);
    free(path);
    errno = error;
}

__attribute__((constructor)) void kp_session_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
}

void kp_session_adopt(const char *directory)
{
    if (preloaded || kp_is_late)
        return;
    kp_is_late = true;
    kp_settings_for_blocks(directory);
    kp_session_state = KP_IDLE;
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

/* A table's functions get consecutive ids. */
static bool define_functions(void)
{
    unsigned next = 1;
    KP_EACH_BACKEND (backend) {
        backend->first_function = next;
        for (unsigned id = 0; id < backend->call_count; id++, next++) {
            struct kp_function_record record = {kp_journal_string(backend->calls[id].name),
                                                backend->calls[id].category, backend->api};
            if (next == KP_MOST_FUNCTIONS || kp_journal_define(KP_RECORD_FUNCTION, &record) != next)
                return false;
            kp_categories[next] = (uint8_t)record.category;
        }
    }
    return true;
}

void kp_session_add(enum kp_api api)
{
    KP_EACH_BACKEND (backend) {
        if (backend->api != api)
            continue;
        if (atomic_exchange(&backend->started, true))
            return;
        if (backend->start && kp_session_state != KP_STOPPED)
            backend->start();
    }
}

/* The child has none of our threads, and the driver does not survive a fork either. */
static void stop_in_child(void)
{
    kp_session_state = KP_STOPPED;
    kp_gate_open(); /* the thread that closed it is gone, and CUPTI may still call back */
}

/* Destructors run after exit handlers, so the calls that those make are still recorded. */
__attribute__((destructor)) static void finish(void)
{
    kp_end_at_exit();
}

static enum kp_level level_to_sample(void)
{
    return kp_session_state == KP_RECORDING ? kp_level : KP_LEVEL_PAUSED;
}

void kp_session_start(enum kp_api api)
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
    kp_session_add(api);
    kp_level_start();
    kp_find_interpreter();

    expected = KP_STARTING;
    bool ready = define_functions();
    if (atomic_compare_exchange_strong(&kp_session_state, &expected, KP_RECORDING) &&
        !(ready && kp_output_start(kp_threads_drain) && kp_ending_start()) && kp_session_abandon())
        kp_say("cannot start recording: out of memory or threads");
    if (kp_session_state == KP_RECORDING && kp_has_interpreter())
        kp_sources_start();
    if (kp_session_state == KP_RECORDING)
        kp_sampler_start(level_to_sample);
}
