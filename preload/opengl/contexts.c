/* Which context each thread has, and what that can do. */
#include "preload/opengl/api.h"
#include "preload/output/journal.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__thread struct kp_gl_context *kp_gl_current;

static struct kp_gl_context *contexts;

/* One that is destroyed lives on for as long as it is current. Its queries go with it. */
static void sweep(void)
{
    for (struct kp_gl_context **link = &contexts, *context; (context = *link);)
        if (context->is_destroyed && !context->is_current) {
            *link = context->next;
            kp_remove_objects(context, NULL);
            free(context->timers);
            free(context);
        } else {
            link = &context->next;
        }
}

void kp_gl_leave(struct kp_gl_call *call)
{
    if (call->context)
        call->context->is_current = false;
    kp_gl_current = NULL;
    sweep();
}

static void enter(struct kp_gl_call *call, uint64_t handle, bool is_egl)
{
    if (!(int)call->returned || (call->context && call->context->handle == handle))
        return;
    kp_gl_leave(call);
    struct kp_gl_context *context = contexts;
    while (context && (context->handle != handle || context->is_destroyed))
        context = context->next;
    if (!context && handle && (context = malloc(sizeof *context))) {
        *context =
            (struct kp_gl_context){contexts, handle, call->arguments[0], call->entry, is_egl};
        contexts = context;
    }
    if (context)
        context->is_current = true;
    kp_gl_current = context;
}

void kp_gl_enter_egl(struct kp_gl_call *call)
{
    enter(call, call->arguments[3], true);
}

void kp_gl_enter_glx(struct kp_gl_call *call)
{
    enter(call, call->arguments[call->row == KP_ROW_glXMakeCurrent ? 2 : 3], false);
}

void kp_gl_drop_context(struct kp_gl_call *call)
{
    for (struct kp_gl_context *context = contexts; context; context = context->next)
        context->is_destroyed |= context->handle == call->arguments[1];
    sweep();
}

void kp_gl_drop_display(struct kp_gl_call *call)
{
    for (struct kp_gl_context *context = contexts; context; context = context->next)
        context->is_destroyed |= context->is_egl && context->display == call->arguments[0];
    sweep();
}

typedef void *finder(const char *name);

/* The library stays open, since we keep its functions. */
static finder *find_finder(const struct kp_gl_context *context)
{
    Dl_info module;
    void *library = dladdr((void *)context->maker, &module)
                        ? dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                        : NULL;
    return library ? (finder *)kp_probe_symbol(library, context->is_egl ? "eglGetProcAddress"
                                                                        : "glXGetProcAddressARB")
                   : NULL;
}

static bool has_extension(const struct kp_gl_context *context, const char *name)
{
    GLint count = 0;
    context->glGetIntegerv(GL_NUM_EXTENSIONS, &count);
    while (count &&
           strcmp((const char *)context->glGetStringi(GL_EXTENSIONS, (GLuint)count - 1), name) != 0)
        count--;
    return count;
}

/* Returns its version as a text, or NULL. */
static const char *find_abilities(struct kp_gl_context *context, finder *find)
{
    static const char embedded[] = "OpenGL ES ";
    PFNGLGETSTRINGPROC ask = find ? (PFNGLGETSTRINGPROC)find("glGetString") : NULL;
    const char *text = ask ? (const char *)ask(GL_VERSION) : NULL;
    if (!text)
        return NULL;
    bool is_es = kp_starts_with(text, embedded), has_all = true;
    char *end;
    long version = 10 * strtol(text + (is_es ? strlen(embedded) : 0), &end, 10);
    version += *end == '.' ? strtol(end + 1, NULL, 10) : 0;
#define FIND(name, type, suffix) \
    has_all &= (context->name = (PFN##type##PROC)find(is_es ? #name suffix : #name)) != NULL;
    KP_GL_HELPERS(FIND) // NOLINT(bugprone-branch-clone): some have no suffix
#undef FIND
    if (version < 30 || !has_all)
        return text;
    context->has_labels = version >= (is_es ? 32 : 43);
    context->has_query_buffers =
        !is_es && (version >= 44 || has_extension(context, "GL_ARB_query_buffer_object"));
    GLint bits = 0;
    if (is_es ? has_extension(context, "GL_EXT_disjoint_timer_query") : version >= 33)
        context->glGetQueryiv(GL_TIMESTAMP, GL_QUERY_COUNTER_BITS, &bits);
    context->timestamp_bits = bits > 0 && bits <= 64 ? (unsigned)bits : 0;
    return text;
}

void kp_gl_get_to_know(struct kp_gl_context *context)
{
    uint64_t start = kp_now();
    const char *version = find_abilities(context, find_finder(context));
    const char *name = version ? (const char *)context->glGetString(GL_RENDERER) : NULL;
    name = name ? name : "an OpenGL device";
    char driver[128];
    snprintf(driver, sizeof driver, "%s%s",
             version && kp_starts_with(version, "OpenGL") ? "" : "OpenGL ", version ? version : "");
    context->is_cpu = kp_starts_with(name, "llvmpipe");
    /* NVIDIA's adds its bus, where other APIs give the model alone. */
    char model[256];
    const char *bus = strstr(name, "/PCI");
    snprintf(model, sizeof model, "%.*s", (int)(bus ? (size_t)(bus - name) : strlen(name)), name);
    context->ordinal = kp_define_device(model, context->is_cpu, driver);
    context->stream = kp_journal_define(
        KP_RECORD_STREAM, &(struct kp_stream_record){context->handle, context->handle, 0,
                                                     KP_STREAM_INDEPENDENT, context->ordinal});
    context->clock.period = 1;
    context->is_known = true;
    kp_record_own_time(start);
}
