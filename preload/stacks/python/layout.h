/* Where the running interpreter keeps what a stack walk needs. All fields are byte offsets. */
#pragma once

#include <pthread.h>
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
    size_t code_copies, frame_copy; /* of the bytecode, one for each thread; 0 if there is a GIL */
    size_t object_type, object_length;
    size_t string_kind_bit;          /* in a string's state */
    size_t ascii_size, compact_size; /* of the two string headers */
    size_t thread_handle, interpreter_threads, interpreter_collecting;
    size_t runtime_gil, interpreter_gil; /* one of the two is 0 */
    size_t code_flags;                   /* 0 from 3.12 */
    size_t frame_state;                  /* of a byte; 0 from 3.11 */
    enum kp_python_position position;
    bool through_cframe; /* thread_frame leads to a structure that holds the frame */
    uint8_t executing;   /* that byte's value until the frame returns */
    uint8_t returns[2];  /* opcodes, from 3.11 to 3.13 */
};

/* The part of the GIL that all builds share. */
struct kp_python_gil {
    uintptr_t last_holder;
    int locked;
    unsigned long switches;
    pthread_cond_t released;
    pthread_mutex_t mutex;
    pthread_cond_t switched;
};

/* The same in every supported version. */
enum {
    KP_PYTHON_LENGTH_TO_CONTENT = 16, /* to a string's state, or to the data of bytes */
    KP_PYTHON_LOCAL_COUNT = 12,       /* of references, in a free-threaded build */
    KP_PYTHON_SHARED_COUNT = 16,
    KP_PYTHON_SHARED_FLAG_BITS = 2,
    KP_PYTHON_THREAD_NEXT = 8,
    KP_PYTHON_THREAD_INTERPRETER = 16,
    KP_PYTHON_FIRST_INTERNAL_OWNER = 3,
};
