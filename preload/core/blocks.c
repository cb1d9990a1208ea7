/* What the Python module calls, to record one block of a program. All blocks go into the process's
 * one trace, from which the module has each cut out. */
#include "preload/base/settings.h"
#include "preload/core/backend.h"
#include "preload/core/ending.h"
#include "preload/core/level.h"
#include "preload/core/session.h"
#include "preload/output/spool.h"
#include "preload/stacks/modules.h"
#include "preload/stacks/runtime.h"

#include <stdio.h>

enum {
    PATIENCE_NS = 200 * 1000 * 1000 /* short, so that Ctrl-C gets through between tries */
};

/* These two return an enum kp_block_step. `text` has PATH_MAX bytes, for the problem, or for the
 * trace's path at the end. A library that was not preloaded writes its trace into `directory`. */
KP_EXPORT int kprobe_begin(const char *directory, char *text);
KP_EXPORT int kprobe_end(int is_last_try, char *text);

/* Such a trace is about to be removed. */
KP_EXPORT void kprobe_close(void);

int kprobe_begin(const char *directory, char *text)
{
    kp_session_adopt(directory);
    if (kp_session_state == KP_STOPPED) {
        snprintf(text, PATH_MAX, "recording has stopped in this process, or it is a forked child");
        return KP_BLOCK_FAILED;
    }
    kp_local.busy = true;
    kp_count_unloads();
    enum kp_block_step step = KP_BLOCK_DONE;
    KP_EACH_BACKEND (backend)
        if (backend->begin_block && step == KP_BLOCK_DONE)
            step = backend->begin_block(PATIENCE_NS, text);
    if (step == KP_BLOCK_DONE)
        kp_level_set_block(true);
    kp_local.busy = false;
    return step;
}

int kprobe_end(int is_last_try, char *text)
{
    *text = 0;
    if (kp_session_state == KP_STOPPED && !kp_is_recording_process())
        return KP_BLOCK_DONE;
    kp_local.busy = true;
    enum kp_block_step step = KP_BLOCK_DONE;
    KP_EACH_BACKEND (backend)
        if (backend->end_block && step == KP_BLOCK_DONE)
            step = backend->end_block(PATIENCE_NS, is_last_try, text);
    if (step != KP_BLOCK_BUSY)
        kp_level_set_block(false);
    if (step == KP_BLOCK_DONE && kp_session_state == KP_RECORDING) {
        if (kp_has_interpreter())
            kp_interpreter.runtime->tell_texts();
        /* As around an exec that fails: everything so far reaches the file. */
        if (kp_end_for_exec())
            kp_resume_after_exec();
        const char *path = kp_spool_path();
        if (path && *path)
            snprintf(text, PATH_MAX, "%s", path - kp_settings()->start_directory_size);
    }
    kp_local.busy = false;
    return step;
}

void kprobe_close(void)
{
    if (kp_is_late)
        kp_end_at_exit();
}
