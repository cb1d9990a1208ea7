#include "preload/opengl/api.h"
#include "preload/output/journal.h"

static const struct {
    kp_gl_handler *before, *after;
} handlers[] = {
#define CALL(name, count, category, flags, before, after) {kp_gl_##before, kp_gl_##after},
#define ALSO(...) {0},
#include "preload/opengl/calls.def"
};

static void handle(kp_gl_handler *handler, struct kp_gl_call *call, bool is_quiet)
{
    if (!handler || !(is_quiet || call->described.is_recorded) || kp_session_state == KP_STOPPED)
        return;
    uint64_t start = call->described.is_recorded ? kp_now() : 0;
    call->worked = false;
    kp_lock_objects();
    handler(call);
    kp_unlock_objects();
    if (call->worked && start)
        kp_record_own_time(start);
}

static uint64_t forward(kp_entry *entry, const uint64_t *a)
{
    typedef uint64_t widest(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
    return ((widest *)entry)(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
}

uint64_t kp_gl_intercept(enum kp_gl_row row, kp_entry *entry, const uint64_t *arguments,
                         const void *caller)
{
    if (!entry)
        return 0;
    /* The libraries look each other's functions up, and must get the real ones. */
    if (row <= KP_ROW_glXGetProcAddressARB) {
        bool was_busy = kp_local.busy;
        kp_local.busy = true;
        void *address = (void *)forward(entry, arguments);
        kp_local.busy = was_busy;
        return (uint64_t)(was_busy ? address : kp_gl_wrapped((const char *)arguments[0], address));
    }
    uint32_t traits = kp_opengl_backend.calls[row].traits;
    bool is_quiet = traits & KP_GL_QUIET;
    struct kp_gl_call call = {
        {{&kp_opengl_backend, .caller = caller}}, kp_gl_current, row, entry, arguments};
    if (kp_local.busy || (!is_quiet && !call.context))
        return forward(entry, arguments);
    kp_open_call(&call.described,
                 traits & KP_GL_COMPUTES ||
                     (row == KP_ROW_glCreateShader && (GLenum)arguments[0] == GL_COMPUTE_SHADER));
    if (call.described.is_recorded && !is_quiet) {
        if (!call.context->is_known)
            kp_gl_get_to_know(call.context);
        call.described.fields.stream = call.context->stream;
    }
    handle(handlers[row].before, &call, is_quiet);
    kp_start_call(&call.described);
    call.returned = forward(entry, arguments);
    kp_end_call(&call.described);
    handle(handlers[row].after, &call, is_quiet);
    if (!is_quiet)
        kp_record_described(&call.described, call.row);
    kp_close_call(&call.described);
    if (handlers[row].after == kp_gl_link && call.described.is_recorded)
        kp_gl_announce(arguments[0], caller);
    return call.returned;
}
