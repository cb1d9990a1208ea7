/* A back end: the calls of one API, or a helper that only wraps or watches functions.
 *
 * To add an API, give it a folder beside cuda/ with one of these, and name it in backends.c. Its
 * wrappers make each call and pass it to kp_record_call. It times the work that is submitted while
 * kp_device_timing_on(), or hands level.h a timer that has to be switched.
 */
#pragma once

#include "preload/base/symbols.h"
#include "trace/records.h"

#include <stdatomic.h>

/* A row of an API's table of calls. Its folder says what the signature's characters mean. */
struct kp_driver_call {
    const char *name, *signature;
    enum kp_category category;
    uint32_t traits; /* enum kp_flag in the lower half; the rest is the API's own */
};

/* Whether calls of this category put work on the device. */
static inline bool kp_is_submission(enum kp_category category)
{
    return category == KP_LAUNCH || category == KP_GRAPH_LAUNCH || category == KP_COPY ||
           category == KP_MEMSET;
}

struct kp_thread;
struct kp_observed_call;

enum kp_block_step {
    KP_BLOCK_DONE,
    KP_BLOCK_BUSY, /* the device is: try again */
    KP_BLOCK_FAILED,
};

/* Any of the functions may be NULL. */
struct kp_backend {
    enum kp_api api;
    const struct kp_driver_call *calls;
    unsigned call_count;
    unsigned first_function; /* the trace's id for the first row; set when recording starts */
    atomic_bool started;

    /* When this library, at that path, is loaded into any process. */
    void (*prepare)(const char *library);
    /* After the first call of its API that succeeds. */
    void (*start)(void);
    /* Fills in the record's flags, stream, object, size and addresses. */
    void (*describe)(struct kp_thread *, const struct kp_observed_call *, struct kp_call_record *);
    /* Fetches the device times that are still to come, when the process ends without its exit
     * handlers. Unless it is the `last` time, the process may yet go on. */
    void (*collect)(bool last);
    /* Around a block that the Python module records. They wait for the device up to `patience`
     * nanoseconds, and explain a failure in PATH_MAX bytes. On its last try, the second goes on. */
    enum kp_block_step (*begin_block)(uint64_t patience, char *problem);
    enum kp_block_step (*end_block)(uint64_t patience, bool is_last_try, char *problem);

    /* Whether this library exports a wrapper of that name. It is KP_UNSANITIZED, and calls nothing
     * in libc. The next three get only such names. */
    bool (*exports)(const char *name);
    /* Whether that export has anything to forward to. */
    bool (*has_next)(const char *name);
    /* The wrapper for a function that dlsym found past our export, or NULL to leave it alone. */
    void *(*wrap)(const char *name, void *address);
    /* Likewise for an import slot, whose address is NULL if it is not bound yet. The loader's list
     * is held, so this must not call the loader; the next function runs beforehand, and may. */
    void *(*rebind)(const char *name, void *address);
    void (*before_rebinding)(void);
    /* An interpreter has looked up the function that starts an extension module. */
    void (*notice_module)(const char *name, void *library, const void *initializer);
};

/* Ends with NULL. */
extern struct kp_backend *const kp_backends[];

#define KP_EACH_BACKEND(backend) \
    for (struct kp_backend *const *each = kp_backends, *(backend); ((backend) = *each); each++)

/* Points a variable that names a tool's library at this one, unless another tool has it. */
bool kp_claim_variable(const char *name, const char *library);
