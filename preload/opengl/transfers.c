/* Buffers, copies and waits. Only work that stays on the device is timed: the driver may do an
 * upload or a download on the host. */
#include "preload/opengl/timing.h"

static void begin_work(struct kp_gl_call *call, enum kp_operation_kind kind, uint64_t bytes)
{
    struct kp_call_record *fields = &call->described.fields;
    fields->bytes = bytes;
    fields->correlation = call->described.is_timed ? kp_next_correlation() : 0;
    call->worked = call->stamped =
        fields->correlation &&
        kp_gl_stamp_before(call->context,
                           (struct kp_operation_record){.kind = (uint16_t)kind,
                                                        .bytes = bytes,
                                                        .correlation = fields->correlation});
}

void kp_gl_end_work(struct kp_gl_call *call)
{
    if (call->stamped)
        kp_gl_stamp_after(call->context, &call->described.call);
    call->worked = call->stamped;
}

void kp_gl_copy(struct kp_gl_call *call)
{
    begin_work(call, KP_OPERATION_COPY, call->arguments[4]);
}

void kp_gl_clear(struct kp_gl_call *call)
{
    begin_work(call, KP_OPERATION_MEMSET, call->arguments[3]);
}

void kp_gl_clear_all(struct kp_gl_call *call)
{
    begin_work(call, KP_OPERATION_MEMSET, 0);
}

void kp_gl_name_buffer(struct kp_gl_call *call)
{
    const GLuint *names = (const GLuint *)call->arguments[1];
    if ((GLsizei)call->arguments[0] > 0 && names)
        call->described.fields.destination = names[0];
}

void kp_gl_store(struct kp_gl_call *call)
{
    call->described.fields.bytes = call->arguments[1];
    call->row += call->arguments[2] != 0;
}

void kp_gl_finish(struct kp_gl_call *call)
{
    call->worked =
        kp_gl_collect(call->context, call->row == KP_ROW_glFinish ? call->described.call.end : 0);
}

void kp_gl_transfer(struct kp_gl_call *call)
{
    call->described.fields.bytes = call->arguments[2];
    if (kp_opengl_backend.calls[call->row].traits & KP_TO_HOST)
        kp_gl_finish(call);
}

/* A map to read from is a download, unless it is there to stay. */
static void map(struct kp_gl_call *call, bool downloads, uint64_t bytes)
{
    if (!downloads || !call->returned)
        return;
    call->row++;
    call->described.fields.bytes = bytes;
    kp_gl_finish(call);
}

void kp_gl_map(struct kp_gl_call *call)
{
    const GLbitfield telling = GL_MAP_READ_BIT | GL_MAP_PERSISTENT_BIT;
    map(call, (call->arguments[3] & telling) == GL_MAP_READ_BIT, call->arguments[2]);
}

void kp_gl_map_all(struct kp_gl_call *call)
{
    map(call, (GLenum)call->arguments[1] != GL_WRITE_ONLY, 0);
}

void kp_gl_make_fence(struct kp_gl_call *call)
{
    call->described.fields.object = call->returned;
}

void kp_gl_follow_fence(struct kp_gl_call *call)
{
    call->described.fields.object = call->arguments[0];
}

static void see_fence(struct kp_gl_call *call, bool polls, bool is_over)
{
    kp_gl_follow_fence(call);
    call->row += polls;
    call->described.call.result = !is_over;
    if (is_over)
        kp_gl_finish(call);
}

void kp_gl_await_fence(struct kp_gl_call *call)
{
    GLenum outcome = (GLenum)call->returned;
    see_fence(call, !call->arguments[2] || outcome == GL_TIMEOUT_EXPIRED,
              outcome == GL_ALREADY_SIGNALED || outcome == GL_CONDITION_SATISFIED);
}

void kp_gl_poll_fence(struct kp_gl_call *call)
{
    const GLint *values = (const GLint *)call->arguments[4];
    if ((GLenum)call->arguments[1] == GL_SYNC_STATUS && (GLsizei)call->arguments[2] > 0 && values)
        see_fence(call, true, *values == GL_SIGNALED);
}
