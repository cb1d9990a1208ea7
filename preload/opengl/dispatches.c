/* Programs, their names, and their launches. */
#include "preload/opengl/timing.h"
#include "preload/output/journal.h"
#include "preload/shaders/naming.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_ANNOUNCED = 1024 /* of one program; a framework keeps far fewer back */
};

/* Launches that a framework has made, and has yet to dispatch. */
struct backlog {
    uint64_t announced, dispatched;
    uint32_t correlations[MOST_ANNOUNCED];
};

struct program {
    char name[KP_NAME_SIZE];
    bool is_part;     /* of a framework's kernel */
    uint32_t name_id; /* 0 until its first launch */
    uint32_t grid[3], block[3], shape;
};

enum kind {
    PROGRAM,
    BACKLOG
};

static struct kp_object_key key_of(const struct kp_gl_context *context, enum kind kind,
                                   uint64_t name)
{
    return (struct kp_object_key){context, kind, (GLuint)name};
}

static void forget(const struct kp_gl_context *context, uint64_t name)
{
    kp_remove_object(kp_find_object(key_of(context, PROGRAM, name)));
    kp_remove_object(kp_find_object(key_of(context, BACKLOG, name)));
}

void kp_gl_drop_program(struct kp_gl_call *call)
{
    forget(call->context, call->arguments[0]);
}

void kp_gl_link(struct kp_gl_call *call)
{
    GLuint name = (GLuint)call->arguments[0];
    forget(call->context, name);
    struct program *program =
        kp_enter_object(key_of(call->context, PROGRAM, name), sizeof *program);
    if (program)
        program->is_part = kp_name_part(program->name, kp_gl_announce, name);
}

void kp_gl_use_program(struct kp_gl_call *call)
{
    if (call->context)
        call->context->program = (GLuint)call->arguments[0];
}

void kp_gl_relabel(struct kp_gl_call *call)
{
    if (call->context && (GLenum)call->arguments[0] == GL_PROGRAM)
        forget(call->context, call->arguments[1]);
}

/* Asking for the size is an error unless the program is linked and has a compute shader, but then
 * so is the dispatch. The context tells which is in use, since the program may have failed to
 * switch. */
static void ask_about(const struct kp_gl_context *context, struct program *program)
{
    GLint name = 0;
    if (context->glGetProgramiv)
        context->glGetIntegerv(GL_CURRENT_PROGRAM, &name);
    if (name)
        context->glGetProgramiv((GLuint)name, GL_COMPUTE_WORK_GROUP_SIZE, (GLint *)program->block);
    if (name && context->has_labels && !*program->name)
        context->glGetObjectLabel(GL_PROGRAM, (GLuint)name, KP_NAME_SIZE, NULL, program->name);
    if (!*program->name)
        snprintf(program->name, KP_NAME_SIZE, "program_%d", name);
    program->name_id = kp_journal_string(program->name);
    program->shape = 0;
}

static uint32_t shape_of(const struct kp_gl_context *context, struct program *program,
                         const uint32_t grid[3])
{
    if (!program->name_id)
        ask_about(context, program);
    if (!program->shape || memcmp(program->grid, grid, sizeof program->grid) != 0) {
        memcpy(program->grid, grid, sizeof program->grid);
        program->shape = kp_define_shape(program->name_id, grid, program->block);
    }
    return program->shape;
}

/* Its sizes are those of its last dispatch, and are unknown before the first. */
void kp_gl_announce(uint64_t name, const void *caller)
{
    struct kp_described_call call = {{&kp_opengl_backend, .caller = caller}};
    const struct kp_gl_context *context = kp_gl_current;
    kp_open_call(&call, false);
    kp_lock_objects();
    struct program *program =
        context && call.is_recorded ? kp_find_object(key_of(context, PROGRAM, name)) : NULL;
    struct backlog *backlog = program && program->is_part
                                  ? kp_enter_object(key_of(context, BACKLOG, name), sizeof *backlog)
                                  : NULL;
    bool has_room = backlog && backlog->announced - backlog->dispatched < MOST_ANNOUNCED;
    if (has_room) {
        call.fields.stream = context->stream;
        call.fields.object = program->shape ? program->shape
                                            : kp_define_shape(kp_journal_string(program->name),
                                                              program->grid, program->block);
        call.fields.correlation = call.is_timed ? kp_next_correlation() : 0;
        backlog->correlations[backlog->announced++ % MOST_ANNOUNCED] = call.fields.correlation;
    }
    kp_unlock_objects();
    kp_start_call(&call);
    call.call.end = call.call.start;
    if (has_room)
        kp_record_described(&call, KP_ROW_glDispatchCompute);
    kp_close_call(&call);
}

static void dispatch(struct kp_gl_call *call, const uint32_t grid[3])
{
    struct kp_gl_context *context = call->context;
    struct kp_call_record *fields = &call->described.fields;
    struct program spare = {0},
                   *program =
                       kp_enter_object(key_of(context, PROGRAM, context->program), sizeof spare);
    program = program ? program : &spare;
    call->worked = !program->name_id;
    fields->flags = context->is_cpu ? KP_BLOCKING : 0; /* llvmpipe runs it within the call */
    struct kp_operation_record operation = {.kind = KP_OPERATION_KERNEL,
                                            .shape = shape_of(context, program, grid)};
    struct backlog *backlog =
        program->is_part ? kp_find_object(key_of(context, BACKLOG, context->program)) : NULL;
    if (backlog && backlog->dispatched < backlog->announced) {
        call->row++;
        operation.correlation = backlog->correlations[backlog->dispatched++ % MOST_ANNOUNCED];
        fields->correlation = operation.release = operation.correlation ? kp_next_correlation() : 0;
    } else {
        fields->object = operation.shape;
        fields->correlation = operation.correlation =
            call->described.is_timed ? kp_next_correlation() : 0;
    }
    call->stamped = operation.correlation && kp_gl_stamp_before(context, operation);
    call->worked |= call->stamped;
}

void kp_gl_dispatch(struct kp_gl_call *call)
{
    const uint64_t *sizes = call->arguments;
    dispatch(call, (const uint32_t[3]){(GLuint)sizes[0], (GLuint)sizes[1], (GLuint)sizes[2]});
}

/* Its grid is in device memory. */
void kp_gl_dispatch_indirectly(struct kp_gl_call *call)
{
    dispatch(call, (const uint32_t[3]){0});
}
