/* What kprobe keeps of each thread, and of the process as a whole. */
#pragma once

#include "preload/base/hot.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Small, since static TLS is scarce when the library is opened late. */
struct kp_local {
    struct kp_thread *thread; /* if it owns one */
    /* For the twin: it gets the next call's record, and gives that its stacks if it has any. */
    struct kp_call_record *tap;
    uint32_t id;          /* 0 until it has joined the session */
    uint32_t loans;       /* of a shared state */
    uint32_t correlation; /* of the call in flight */
    uint32_t label;       /* the string by which a framework names what the thread now does, or 0 */
    uint16_t label_depth;
    bool busy; /* inside the driver or kprobe: further calls are not the program's */
    bool in_journal;
    uint8_t fork_holds;
};

extern __thread struct kp_local kp_local __attribute__((tls_model("initial-exec")));

/* The recording is idle until a GPU is used, and then goes on until the process ends or it fails.
 */
enum kp_session_state {
    KP_IDLE,
    KP_STARTING,
    KP_RECORDING,
    KP_STOPPED
};

extern _Atomic enum kp_session_state kp_session_state;

/* Whether the process runs under `kprobe native`. It is set when the library is loaded. */
extern bool kp_twin_wanted;

/* Whether the Python module has opened the library, which then intercepts nothing, and records only
 * inside blocks. It is set before recording starts. */
extern bool kp_is_late;

/* Stops recording for good. Returns true to the one caller that did so. */
static inline bool kp_session_abandon(void)
{
    return atomic_exchange(&kp_session_state, KP_STOPPED) != KP_STOPPED;
}
