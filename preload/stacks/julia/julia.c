/* Julia names its own code, through a function whose result has a private layout. */
#include "preload/base/clock.h"
#include "preload/base/symbols.h"
#include "preload/output/journal.h"
#include "preload/stacks/generated.h"
#include "preload/stacks/sources.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    KNOWN_MINOR = 12
};

/* jl_frame_t, from src/julia_internal.h. */
struct frame {
    char *function, *file;
    int line;
    void *code;
    int is_c, is_inlined;
};

static int (*describe)(struct frame **frames, uintptr_t address, int skips_c, int skips_inlined);

/* Held around each look-up, so that none is under way when Julia's libraries are torn down. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool has_ended;

extern struct kp_compiling_runtime kp_julia_runtime;

static void *find(const char *name)
{
    return kp_probe_symbol(RTLD_DEFAULT, name);
}

static void end(void)
{
    has_ended = true;
    struct timespec deadline = kp_lock_deadline(1000000000);
    if (pthread_mutex_timedlock(&lock, &deadline) == 0)
        pthread_mutex_unlock(&lock);
}

static void begin_collection(int is_full)
{
    (void)is_full;
    kp_julia_runtime.collects = true;
}

static void end_collection(int is_full)
{
    (void)is_full;
    kp_julia_runtime.collects = false;
}

static void watch_collector(const char *setter, void (*callback)(int))
{
    void (*set)(void (*)(int), int) = (void (*)(void (*)(int), int))find(setter);
    if (set)
        set(callback, 1);
}

/* Julia tells the shared libgcc of its code, and not the copy that we carry. */
static bool find_unwinder(struct kp_unwinder *unwinder)
{
    void *library = dlopen("libgcc_s.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!library) {
        dlerror();
        return false;
    }
    unwinder->backtrace =
        (__typeof__(unwinder->backtrace))kp_probe_symbol(library, "_Unwind_Backtrace");
    unwinder->address = (__typeof__(unwinder->address))kp_probe_symbol(library, "_Unwind_GetIP");
    unwinder->base = (__typeof__(unwinder->base))kp_probe_symbol(library, "_Unwind_GetCFA");
#ifdef __x86_64__
    return unwinder->backtrace && unwinder->address && unwinder->base;
#else
    return false;
#endif
}

static bool detect(struct kp_unwinder *unwinder)
{
    int (*major)(void) = (int (*)(void))find("jl_ver_major");
    int (*minor)(void) = (int (*)(void))find("jl_ver_minor");
    if (!major || !minor)
        return false;
    kp_journal_property("julia", "%d.%d", major(), minor());
    describe = (__typeof__(describe))find("jl_getFunctionInfo");
    if (major() != 1 || minor() != KNOWN_MINOR || !describe || !find_unwinder(unwinder)) {
        kp_warn("no-julia-lines",
                "no Julia lines: this is Julia %d.%d, and they need 1.%d on x86-64", major(),
                minor(), KNOWN_MINOR);
        return false;
    }
    atexit(end);
    watch_collector("jl_gc_set_cb_pre_gc", begin_collection);
    watch_collector("jl_gc_set_cb_post_gc", end_collection);
    return true;
}

/* A package's, which may be the user's own. */
static bool is_image(const void *address)
{
    Dl_info module;
    return dladdr(address, &module) && module.dli_fname &&
           strstr(module.dli_fname, "/compiled/v1.");
}

static uint32_t define(uint32_t caller, uintptr_t address)
{
    struct frame *frames = NULL;
    pthread_mutex_lock(&lock);
    int count = has_ended ? 0 : describe(&frames, address - 1, 1, 0);
    pthread_mutex_unlock(&lock);
    while (count--) {
        const struct frame *frame = &frames[count];
        if (!frame->is_c && frame->file && *frame->file && frame->function) {
            struct kp_frame_record record = {
                caller, .file = kp_journal_string(frame->file), kp_journal_string(frame->function),
                frame->line > 0 ? (uint32_t)frame->line : 0, KP_LANGUAGE_JULIA};
            if (*frame->file == '/')
                kp_note_source_line(frame->file, record.file, record.line);
            caller = kp_journal_define(KP_RECORD_FRAME, &record);
        }
        free(frame->function);
        free(frame->file);
    }
    free(frames);
    return caller;
}

struct kp_compiling_runtime kp_julia_runtime = {detect, is_image, define};
