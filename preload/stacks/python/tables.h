/* Frame layouts by minor version. The tests check each against that interpreter's headers. */
#pragma once

#include "preload/stacks/python/layout.h"

#include <stdint.h>

/* clang-format off */
static const struct kp_python_layout kp_python_fixed_layouts[] = {
    [9] = {.thread_frame = 24, .frame_previous = 24, .frame_code = 32, .frame_position = 104,
           .position = KP_POSITION_BYTES,
           .code_file = 104, .code_name = 112, .code_first_line = 40, .code_line_table = 120,
           .ascii_size = 48, .compact_size = 72,
           .thread_handle = 176, .interpreter_threads = 8, .interpreter_collecting = 816,
           .runtime_gil = 360, .code_flags = 36, .frame_state = 116, .executing = 1},
    [10] = {.thread_frame = 24, .frame_previous = 24, .frame_code = 32, .frame_position = 96,
            .position = KP_POSITION_INSTRUCTIONS,
            .code_file = 104, .code_name = 112, .code_first_line = 40, .code_line_table = 120,
            .ascii_size = 48, .compact_size = 72,
            .thread_handle = 176, .interpreter_threads = 8, .interpreter_collecting = 816,
            .runtime_gil = 360, .code_flags = 36, .frame_state = 108, .executing = 0},
    [11] = {.thread_frame = 56, .through_cframe = true, .cframe_frame = 8,
            .frame_previous = 48, .frame_code = 32, .frame_position = 56, .frame_owner = 69,
            .position = KP_POSITION_POINTER, .code_bytecode = 184,
            .code_file = 112, .code_name = 120, .code_first_line = 72, .code_line_table = 136,
            .ascii_size = 48, .compact_size = 72,
            .thread_handle = 152, .interpreter_threads = 16, .interpreter_collecting = 848,
            .runtime_gil = 368, .code_flags = 48, .returns = {83, 83}},
    [12] = {.thread_frame = 56, .through_cframe = true, .cframe_frame = 0,
            .frame_previous = 8, .frame_code = 0, .frame_position = 56, .frame_owner = 70,
            .position = KP_POSITION_POINTER, .code_bytecode = 192, .code_version = 92,
            .code_file = 112, .code_name = 120, .code_first_line = 68, .code_line_table = 136,
            .ascii_size = 40, .compact_size = 56,
            .thread_handle = 136, .interpreter_threads = 72, .interpreter_collecting = 312,
            .interpreter_gil = 1048, .returns = {83, 121}},
};
/* clang-format on */

/* From 3.13, _PyRuntime begins with an array of offsets. These index it. */
static const struct kp_python_indices {
    uint8_t gc, gil_holder, thread_frame, thread_handle, frame, code, type, string, collecting;
} kp_python_indices[] = {
    [13] = {10, 18, 23, 24, 29, 35, 45, 68, 72},
    [14] = {11, 19, 26, 27, 32, 40, 51, 78, 82},
    [15] = {11, 19, 26, 30, 40, 48, 59, 90, 95},
};

enum {
    KP_PYTHON_OLDEST = 9,
    KP_PYTHON_FIRST_PUBLISHED = 13,
    KP_PYTHON_FIRST_FREE_THREADED = 14,
    KP_PYTHON_THREADS_INDEX = 9,
    KP_PYTHON_NEWEST = 15
};

static inline bool kp_python_layout_of(int minor, const uint64_t *runtime,
                                       struct kp_python_layout *layout)
{
    if (minor < KP_PYTHON_OLDEST || minor > KP_PYTHON_NEWEST)
        return false;
    if (minor < KP_PYTHON_FIRST_PUBLISHED) {
        *layout = kp_python_fixed_layouts[minor];
        layout->object_type = 8;
        layout->object_length = 16;
        layout->string_kind_bit = 2;
        return true;
    }
    /* The array opens with a cookie, the version and whether the build is free-threaded. Its own
     * shape may change until a version's first final release. */
    if (!runtime || __builtin_memcmp(runtime, "xdebugpy", 8) != 0 || (runtime[1] & 0xf0) != 0xf0 ||
        (runtime[2] && minor < KP_PYTHON_FIRST_FREE_THREADED))
        return false;
    const struct kp_python_indices *index = &kp_python_indices[minor];
    const uint64_t *frame = runtime + index->frame, *code = runtime + index->code;
    const uint64_t *string = runtime + index->string;
    bool is_free_threaded = runtime[2];
    *layout = (struct kp_python_layout){
        .thread_frame = runtime[index->thread_frame],
        .frame_previous = frame[0],
        .frame_code = frame[1],
        .frame_position = frame[2],
        .frame_owner = frame[4],
        .position = KP_POSITION_POINTER,
        .code_file = code[0],
        .code_name = code[1],
        .code_line_table = code[3],
        .code_first_line = code[4],
        .code_bytecode = code[8],
        .code_version = code[6] - 4, /* just before the names of the locals */
        .code_copies = is_free_threaded ? code[9] : 0,
        .frame_copy = is_free_threaded ? frame[6] : 0,
        .object_type = runtime[index->type],
        .object_length = string[1],
        .string_kind_bit = is_free_threaded ? 8 : 2,
        .ascii_size = string[2],
        .compact_size = string[2] + 16,
        .thread_handle = runtime[index->thread_handle],
        .interpreter_threads = runtime[KP_PYTHON_THREADS_INDEX],
        .interpreter_collecting = runtime[index->gc] + runtime[index->collecting],
        .interpreter_gil = runtime[index->gil_holder],
        .returns = {minor == 13 ? 36 : 0, minor == 13 ? 103 : 0},
    };
    /* A patch release that moved the array's entries would fail this. */
    return string[0] == string[1] + KP_PYTHON_LENGTH_TO_CONTENT &&
           layout->object_length == layout->object_type + 8;
}
