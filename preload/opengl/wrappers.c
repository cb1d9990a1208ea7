/* The ways in: our exports, and the wrappers that stand for what a program looks up.
 *
 * One name can have several addresses, as in libGL and libGLESv2, or in two implementations. Each
 * gets a wrapper of its own, from one of a few sets.
 */
#include "preload/core/call_macros.h"
#include "preload/opengl/calls.h"
#include "preload/shaders/calls.h"
#include "preload/stacks/modules.h"
#include "preload/stacks/native/stack.h"

#include <dlfcn.h>

enum {
    SETS = 3
};

static const struct kp_driver_call rows[] = {
#define CALL(name, count, category, flags, ...) {#name, "", category, flags},
#define ALSO(name, word, category, flags) {#name " (" word ")", "", category, flags},
#include "preload/opengl/calls.def"
};

static kp_entry *_Atomic found[SETS][KP_GL_ROWS];

static bool is_ours(const void *address)
{
    struct dl_phdr_info self;
    return kp_find_module(rows, &self) && kp_module_holds(&self, address);
}

/* A library that was opened locally binds to our export, yet its own OpenGL is not after us. */
static kp_entry *find_next(enum kp_gl_row row, const uintptr_t *caller)
{
    static struct {
        kp_entry *_Atomic entry;
        _Atomic uintptr_t unloads;
    } known[KP_GL_ROWS];
    uintptr_t unloads = kp_unloads;
    if (known[row].unloads == unloads && known[row].entry)
        return known[row].entry;
    void *entry = kp_probe_symbol(RTLD_NEXT, rows[row].name);
    static const char *const libraries[] = {
        NULL, "libGL.so.1", "libOpenGL.so.0", "libGLESv2.so.2", "libEGL.so.1", "libGLX.so.0"};
    Dl_info module = {0};
    if (!entry && caller)
        dladdr((void *)*caller, &module);
    for (size_t i = 0; !entry && i < sizeof libraries / sizeof *libraries; i++) {
        const char *path = i ? libraries[i] : module.dli_fname;
        void *handle = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        entry = handle ? kp_probe_symbol(handle, rows[row].name) : NULL;
        entry = is_ours(entry) ? NULL : entry;
        if (handle && !entry)
            dlclose(handle);
        else if (path && !handle)
            dlerror();
    }
    known[row].entry = (kp_entry *)entry;
    known[row].unloads = unloads;
    return (kp_entry *)entry;
}

#define BODY(name, count, entry)                                                            \
    {                                                                                       \
        return kp_gl_intercept(KP_ROW_##name, entry,                                        \
                               (const uint64_t[KP_GL_MAX_ARGUMENTS]){KP_ARGUMENTS_##count}, \
                               KP_RETURN_SLOT());                                           \
    }
#define WRAPPER(set, name, count)                              \
    static uint64_t wrap_##set##_##name(KP_PARAMETERS_##count) \
        BODY(name, count, found[set][KP_ROW_##name])

#define CALL(name, count, ...)                                                                \
    KP_EXPORT uint64_t name(KP_PARAMETERS_##count);                                           \
    uint64_t name(KP_PARAMETERS_##count)                                                      \
        BODY(name, count, find_next(KP_ROW_##name, KP_RETURN_SLOT())) WRAPPER(0, name, count) \
            WRAPPER(1, name, count) WRAPPER(2, name, count)
#define ALSO(...)
#include "preload/opengl/calls.def"

static kp_entry *const wrappers[][SETS] = {
#define CALL(name, ...) \
    {(kp_entry *)wrap_0_##name, (kp_entry *)wrap_1_##name, (kp_entry *)wrap_2_##name},
#define ALSO(...) {0},
#include "preload/opengl/calls.def"
};

KP_UNSANITIZED static int find_row(const char *name)
{
    for (int row = 0;
         row < KP_GL_ROWS && (kp_starts_with(name, "gl") || kp_starts_with(name, "egl")); row++)
        if (kp_same_name(name, rows[row].name))
            return row;
    return -1;
}

/* It does not call the loader. */
static void *wrap(const char *name, void *address)
{
    int row = find_row(name);
    for (int set = 0; set < SETS && row >= 0 && address; set++) {
        kp_entry *taken = NULL;
        if (address == (void *)wrappers[row][set] ||
            atomic_compare_exchange_strong(&found[set][row], &taken, (kp_entry *)address) ||
            taken == (kp_entry *)address)
            return (void *)wrappers[row][set];
    }
    return NULL;
}

void *kp_gl_wrapped(const char *name, void *address)
{
    void *wrapper = name && find_row(name) >= 0 && !is_ours(address) ? wrap(name, address) : NULL;
    return wrapper ? wrapper : address;
}

KP_UNSANITIZED static bool exports(const char *name)
{
    return find_row(name) >= 0;
}

/* A look-up in the global scope must not find what only a local library has. */
static bool has_next(const char *name)
{
    return kp_probe_symbol(RTLD_NEXT, name);
}

/* A slot that is bound to our export needs no wrapper. */
static void *rebind(const char *name, void *address)
{
    static void *const exported[] = {
#define CALL(function, ...) (void *)function,
#define ALSO(...) NULL,
#include "preload/opengl/calls.def"
    };
    int row = find_row(name);
    return row < 0 || address == exported[row] ? NULL : wrap(name, address);
}

struct kp_backend kp_opengl_backend = {
    .api = KP_API_OPENGL,
    .calls = rows,
    .call_count = KP_GL_ROWS,
    .describe = kp_describe_as_given,
    .exports = exports,
    .has_next = has_next,
    .wrap = wrap,
    .rebind = rebind,
};
