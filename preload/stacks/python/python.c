#include "preload/stacks/python/python.h"

#include "preload/base/hot.h"
#include "preload/base/symbols.h"
#include "preload/output/journal.h"
#include "preload/stacks/modules.h"
#include "preload/stacks/python/tables.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

KP_HOT_DATA struct kp_python kp_python;

static void *find(const char *name)
{
    return kp_probe_symbol(RTLD_DEFAULT, name);
}

static bool detect(struct kp_interpreter *found)
{
    const char *(*get_version)(void) = (const char *(*)(void))find("Py_GetVersion");
    if (!get_version)
        return false;
    const char *version = get_version();
    int version_size = (int)strcspn(version, " ");
    kp_journal_property("python", "%.*s", version_size, version);

    kp_python.code_type = (uintptr_t)find("PyCode_Type");
    kp_python.runtime = (uintptr_t)find("_PyRuntime");
    kp_python.main_interpreter = (uintptr_t(*)(void))find("PyInterpreterState_Main");
    found->thread_state = (uintptr_t(*)(void))find("PyGILState_GetThisThreadState");
    found->is_ending = (int (*)(void))find("Py_IsFinalizing");
    if (!found->is_ending)
        found->is_ending = (int (*)(void))find("_Py_IsFinalizing");
    int minor = kp_starts_with(version, "3.") ? (int)strtol(version + 2, NULL, 10) : 0;
    /* Until 3.13 the second marks a build with larger object headers. From 3.14 all have it. */
    bool is_debug = find("_Py_NegativeRefcount") || (minor < 13 && find("_Py_ForgetReference"));
    bool usable =
        !is_debug && kp_python.code_type && found->thread_state && found->is_ending &&
        kp_python.main_interpreter && kp_python.runtime &&
        kp_python_layout_of(minor, (const uint64_t *)kp_python.runtime, &kp_python.layout);
    Dl_info home;
    if (dladdr((void *)get_version, &home) && strstr(basename(home.dli_fname), "python"))
        found->module = kp_module_id((void *)get_version, &(uintptr_t){0});
    if (!usable)
        kp_warn("no-python-lines",
                "no Python lines: this is Python %.*s, and they need a release build of 3.%d to "
                "3.%d (if free-threaded, of 3.14 or later)",
                version_size, version, KP_PYTHON_OLDEST, KP_PYTHON_NEWEST);
    return usable;
}

static void take_gil(void)
{
    int (*ensure)(void) = (int (*)(void))find("PyGILState_Ensure");
    if (ensure)
        ensure();
}

const struct kp_runtime kp_python_runtime = {
    .language = KP_LANGUAGE_PYTHON,
    .detect = detect,
    .capture = kp_python_capture,
    .name = kp_python_name,
    .find_constructs = kp_python_find_constructs,
    .note_text = kp_python_note_cell,
    .tell_texts = kp_python_tell_cells,
    .lock_for_good = take_gil,
    .prepare_sampling = kp_python_prepare_sampling,
    .list_threads = kp_python_list_threads,
    .activity = kp_python_activity,
};
