/* Compiled against an interpreter's headers and loaded into it, this compares the offsets that
 * kprobe would use there with the true ones. */
#define Py_BUILD_CORE
#include <stddef.h>

#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <opcode.h>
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
    SAME(layout->object_type, offsetof(PyObject, ob_type));
    SAME(layout->object_length, offsetof(PyASCIIObject, length));
    SAME(layout->object_length, offsetof(PyVarObject, ob_size));
    SAME(layout->object_length + KP_PYTHON_LENGTH_TO_CONTENT, offsetof(PyASCIIObject, state));
    SAME(layout->object_length + KP_PYTHON_LENGTH_TO_CONTENT, offsetof(PyBytesObject, ob_sval));
    PyASCIIObject string = {.state = {.kind = 1, .compact = 0, .ascii = 1}};
    uint32_t state;
    memcpy(&state, &string.state, sizeof state);
    SAME(0x11U << layout->string_kind_bit, state);
#ifdef Py_GIL_DISABLED
    SAME(KP_PYTHON_LOCAL_COUNT, offsetof(PyObject, ob_ref_local));
    SAME(KP_PYTHON_SHARED_COUNT, offsetof(PyObject, ob_ref_shared));
    SAME(KP_PYTHON_SHARED_FLAG_BITS, _Py_REF_SHARED_SHIFT);
    SAME(layout->code_copies, offsetof(PyCodeObject, co_tlbc));
    SAME(layout->frame_copy, offsetof(_PyInterpreterFrame, tlbc_index));
    SAME(sizeof(uintptr_t), offsetof(_PyCodeArray, entries));
#else
    SAME(layout->code_copies, 0);
#endif
}

static void compare_threads(const struct kp_python_layout *layout)
{
    SAME(KP_PYTHON_THREAD_NEXT, offsetof(PyThreadState, next));
    SAME(KP_PYTHON_THREAD_INTERPRETER, offsetof(PyThreadState, interp));
    SAME(layout->thread_handle, offsetof(PyThreadState, thread_id));
    SAME(layout->interpreter_collecting, offsetof(PyInterpreterState, gc.collecting));
    size_t start = offsetof(struct _gil_runtime_state, last_holder);
    SAME(start + offsetof(struct kp_python_gil, released),
         offsetof(struct _gil_runtime_state, cond));
    SAME(start + offsetof(struct kp_python_gil, switched),
         offsetof(struct _gil_runtime_state, switch_cond));
#if PY_MINOR_VERSION <= 10
    SAME(layout->interpreter_threads, offsetof(PyInterpreterState, tstate_head));
#else
    SAME(layout->interpreter_threads, offsetof(PyInterpreterState, threads.head));
#endif
#if PY_MINOR_VERSION <= 11
    SAME(layout->runtime_gil, offsetof(_PyRuntimeState, ceval.gil.last_holder));
    SAME(layout->code_flags, offsetof(PyCodeObject, co_flags));
#else
    SAME(layout->interpreter_gil, offsetof(PyInterpreterState, _gil.last_holder));
#endif
}

static void compare_returns(const struct kp_python_layout *layout)
{
#if PY_MINOR_VERSION == 9
    SAME(layout->frame_state, offsetof(PyFrameObject, f_executing));
#elif PY_MINOR_VERSION == 10
    SAME(layout->frame_state, offsetof(PyFrameObject, f_state));
    SAME(layout->executing, FRAME_EXECUTING);
#else
    SAME(layout->returns[0], PY_MINOR_VERSION <= 13 ? RETURN_VALUE : 0);
#endif
#ifdef RETURN_CONST
    SAME(layout->returns[1], RETURN_CONST);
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
    compare_threads(&layout);
    compare_returns(&layout);
    return mismatches;
}
