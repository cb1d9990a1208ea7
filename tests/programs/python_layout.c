/* Compiled against an interpreter's headers and loaded into it, this compares the offsets that
 * kprobe would use there with the true ones. */
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#if PY_MINOR_VERSION >= 13
#include <internal/pycore_runtime.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "preload/stacks/python/tables.h"

#include <dlfcn.h>

static int mismatches;

static void compare(const char *name, size_t ours, size_t theirs)
{
    if (ours != theirs) {
        fprintf(stderr, "%s is %zu, not %zu\n", name, ours, theirs);
        mismatches++;
    }
}

#define SAME(ours, theirs) compare(#ours, ours, theirs)

static void compare_frames(const struct kp_python_layout *layout)
{
    SAME(layout->through_cframe, PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12);
#if PY_MINOR_VERSION <= 10
    SAME(layout->thread_frame, offsetof(PyThreadState, frame));
    SAME(layout->frame_previous, offsetof(PyFrameObject, f_back));
    SAME(layout->frame_code, offsetof(PyFrameObject, f_code));
    SAME(layout->frame_position, offsetof(PyFrameObject, f_lasti));
#else
    SAME(layout->frame_previous, offsetof(_PyInterpreterFrame, previous));
    SAME(layout->frame_owner, offsetof(_PyInterpreterFrame, owner));
    SAME(layout->code_bytecode, offsetof(PyCodeObject, co_code_adaptive));
    SAME(KP_PYTHON_FIRST_INTERNAL_OWNER, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#endif
#if PY_MINOR_VERSION >= 13
    SAME(layout->thread_frame, offsetof(PyThreadState, current_frame));
    SAME(layout->frame_code, offsetof(_PyInterpreterFrame, f_executable));
    SAME(layout->frame_position, offsetof(_PyInterpreterFrame, instr_ptr));
#elif PY_MINOR_VERSION >= 11
    SAME(layout->thread_frame, offsetof(PyThreadState, cframe));
    SAME(layout->cframe_frame, offsetof(_PyCFrame, current_frame));
    SAME(layout->frame_code, offsetof(_PyInterpreterFrame, f_code));
    SAME(layout->frame_position, offsetof(_PyInterpreterFrame, prev_instr));
#endif
}

static void compare_objects(const struct kp_python_layout *layout)
{
    SAME(layout->code_file, offsetof(PyCodeObject, co_filename));
    SAME(layout->code_name, offsetof(PyCodeObject, co_name));
    SAME(layout->code_first_line, offsetof(PyCodeObject, co_firstlineno));
#if PY_MINOR_VERSION == 9
    SAME(layout->code_line_table, offsetof(PyCodeObject, co_lnotab));
#else
    SAME(layout->code_line_table, offsetof(PyCodeObject, co_linetable));
#endif
#if PY_MINOR_VERSION >= 12
    SAME(layout->code_version, offsetof(PyCodeObject, co_version));
#else
    SAME(layout->code_version, 0);
#endif
    SAME(layout->ascii_size, sizeof(PyASCIIObject));
    SAME(layout->compact_size, sizeof(PyCompactUnicodeObject));
    SAME(KP_PYTHON_OBJECT_TYPE, offsetof(PyObject, ob_type));
    SAME(KP_PYTHON_LENGTH, offsetof(PyASCIIObject, length));
    SAME(KP_PYTHON_LENGTH, offsetof(PyVarObject, ob_size));
    SAME(KP_PYTHON_STRING_STATE, offsetof(PyASCIIObject, state));
    SAME(KP_PYTHON_BYTES_DATA, offsetof(PyBytesObject, ob_sval));
}

/* The same interpreter must be refused if it says that it is free-threaded. */
static void compare_refusal(void)
{
#if PY_MINOR_VERSION >= 13
    uint64_t runtime[256];
    memcpy(runtime, dlsym(RTLD_DEFAULT, "_PyRuntime"), sizeof runtime);
    ((_Py_DebugOffsets *)runtime)->free_threaded = 1;
    SAME(kp_python_layout_of(PY_MINOR_VERSION, runtime, &(struct kp_python_layout){0}), false);
#endif
}

int count_mismatches(void);

int count_mismatches(void)
{
    struct kp_python_layout layout;
    if (!kp_python_layout_of(PY_MINOR_VERSION, dlsym(RTLD_DEFAULT, "_PyRuntime"), &layout))
        return -1;
    compare_frames(&layout);
    compare_objects(&layout);
    compare_refusal();
    return mismatches;
}
