/* Frame layouts by minor version. The tests check each against that interpreter's headers. */
#pragma once

#include "preload/stacks/python/layout.h"

#include <stdint.h>

/* clang-format off */
static const struct kp_python_layout kp_python_fixed_layouts[] = {
    [9] = {.thread_frame = 24, .frame_previous = 24, .frame_code = 32, .frame_position = 104,
           .position = KP_POSITION_BYTES,
           .code_file = 104, .code_name = 112, .code_first_line = 40, .code_line_table = 120,
           .ascii_size = 48, .compact_size = 72},
    [10] = {.thread_frame = 24, .frame_previous = 24, .frame_code = 32, .frame_position = 96,
            .position = KP_POSITION_INSTRUCTIONS,
            .code_file = 104, .code_name = 112, .code_first_line = 40, .code_line_table = 120,
            .ascii_size = 48, .compact_size = 72},
    [11] = {.thread_frame = 56, .through_cframe = true, .cframe_frame = 8,
            .frame_previous = 48, .frame_code = 32, .frame_position = 56, .frame_owner = 69,
            .position = KP_POSITION_POINTER, .code_bytecode = 184,
            .code_file = 112, .code_name = 120, .code_first_line = 72, .code_line_table = 136,
            .ascii_size = 48, .compact_size = 72},
    [12] = {.thread_frame = 56, .through_cframe = true, .cframe_frame = 0,
            .frame_previous = 8, .frame_code = 0, .frame_position = 56, .frame_owner = 70,
            .position = KP_POSITION_POINTER, .code_bytecode = 192, .code_version = 92,
            .code_file = 112, .code_name = 120, .code_first_line = 68, .code_line_table = 136,
            .ascii_size = 40, .compact_size = 56},
};
/* clang-format on */

/* From 3.13, _PyRuntime begins with an array of offsets. These index it. */
static const struct kp_python_indices {
    uint8_t thread_frame, frame, code, ascii_size;
} kp_python_indices[] = {[13] = {23, 29, 35, 70}, [14] = {26, 32, 40, 80}};

enum {
    KP_PYTHON_OLDEST = 9,
    KP_PYTHON_FIRST_PUBLISHED = 13,
    KP_PYTHON_NEWEST = 14
};

static inline bool kp_python_layout_of(int minor, const uint64_t *runtime,
                                       struct kp_python_layout *layout)
{
    if (minor < KP_PYTHON_OLDEST || minor > KP_PYTHON_NEWEST)
        return false;
    if (minor < KP_PYTHON_FIRST_PUBLISHED) {
        *layout = kp_python_fixed_layouts[minor];
        return true;
    }
    /* The array opens with a cookie, the version and whether the build is free-threaded. Its own
     * shape may change until a version's first final release. */
    if (!runtime || __builtin_memcmp(runtime, "xdebugpy", 8) != 0 || (runtime[1] & 0xf0) != 0xf0 ||
        runtime[2])
        return false;
    const struct kp_python_indices *index = &kp_python_indices[minor];
    const uint64_t *frame = runtime + index->frame, *code = runtime + index->code;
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
        .ascii_size = runtime[index->ascii_size],
        .compact_size = runtime[index->ascii_size] + 16,
    };
    return true;
}
