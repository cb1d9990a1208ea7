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

struct kp_python {
    bool usable;
    struct kp_python_layout layout;
    const void *code_type;
    uint32_t module; /* the interpreter's id in the trace; 0 if it is part of a larger program */
    /* These three only read, so they need no GIL. */
    const char *(*thread_state)(void);
    int (*is_finalizing)(void);
    int (*line_of)(const void *code, int byte_offset);
};

extern struct kp_python kp_python;

/* Finds the process's interpreter, if it has one, and warns if its layout is not known. */
void kp_python_init(void);
