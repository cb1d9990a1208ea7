/* Where the running interpreter keeps what a stack walk needs. All fields are byte offsets. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum kp_python_position {
    KP_POSITION_BYTES,        /* 3.9: an int that counts bytes */
    KP_POSITION_INSTRUCTIONS, /* 3.10: an int that counts two-byte instructions */
    KP_POSITION_POINTER,      /* later: a pointer into the code object's own bytecode */
};

struct kp_python_layout {
    size_t thread_frame;
    size_t cframe_frame;
    size_t frame_previous, frame_code, frame_position;
    size_t frame_owner; /* 0 where there are no frames of the interpreter's own to skip */
    size_t code_file, code_name, code_first_line, code_line_table, code_bytecode;
    size_t code_version; /* of a number that no other code object has had; 0 before 3.12 */
    size_t ascii_size, compact_size; /* of the two string headers */
    enum kp_python_position position;
    bool through_cframe; /* thread_frame leads to a structure that holds the frame */
};

/* The same in every supported version. */
enum {
    KP_PYTHON_OBJECT_TYPE = 8,
    KP_PYTHON_LENGTH = 16,
    KP_PYTHON_STRING_STATE = 32,
    KP_PYTHON_BYTES_DATA = 32,
    KP_PYTHON_FIRST_INTERNAL_OWNER = 3,
};
