/* Taichi's own launch, which gives its shaders their names and shows its kernels on the CPU.
 *
 * Its core calls a few of its own C++ functions through slots, which we rewrite. That is a private
 * interface: only Taichi 1.7 has functions of these names and types, and any other goes without.
 */
#include "preload/base/message.h"
#include "preload/base/settings.h"
#include "preload/output/journal.h"
#include "preload/shaders/calls.h"
#include "preload/shaders/naming.h"
#include "preload/shaders/registry.h"
#include "preload/stacks/imports.h"
#include "preload/stacks/native/stack.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* From taichi/inc/archs.inc.h. */
enum arch {
    X64,
    ARM64,
    CUDA = 3
};

struct kernel {
    struct kp_named_kernel named;
    uint32_t shape; /* on the CPU, once it has been launched */
};

enum kind {
    SOURCE,  /* a Kernel that has been compiled */
    COMPILED /* its CompiledKernelData, which is what a launch is given */
};

enum row {
    LAUNCH,
    COMPILE,
    READ,
    WRITE,
    FINALIZE,
    GET_NAME,
    FUNCTIONS
};

static const struct kp_driver_call rows[] = {
    [LAUNCH] = {"Program::launch_kernel", "", KP_LAUNCH, KP_BLOCKING},
    [COMPILE] = {"Program::launch_kernel (first)", "", KP_LOAD},
    [READ] = {"Ndarray::read", "", KP_COPY, KP_TO_HOST},
    [WRITE] = {"Ndarray::write", "", KP_COPY, KP_FROM_HOST},
};

/* All of them take up to four integers, on x86-64; a result in memory comes first. */
typedef uint64_t function(uint64_t, uint64_t, uint64_t, uint64_t);

static function *real[FUNCTIONS];
static pid_t importer;
static bool is_hooked;
static atomic_bool is_on_cpu; /* as of the last launch */

extern struct kp_backend kp_taichi_backend;

static struct kp_object_key key_of(enum kind kind, uint64_t address)
{
    return (struct kp_object_key){real, kind, address};
}

/* The name is a std::string, whose text only Taichi's own allocator could free. */
static __attribute__((noinline)) uint64_t learn(uint64_t program, uint64_t settings,
                                                uint64_t abilities, uint64_t source)
{
    uint64_t compiled = real[COMPILE](program, settings, abilities, source);
    struct {
        const char *text;
        size_t size, room[2];
    } name;
    real[GET_NAME]((uint64_t)&name, source, 0, 0);
    kp_lock_objects();
    kp_enter_object(key_of(SOURCE, source), 0);
    struct kernel *kernel = kp_enter_object(key_of(COMPILED, compiled), sizeof *kernel);
    if (kernel && !*kernel->named.name)
        snprintf(kernel->named.name, KP_NAME_SIZE, "%s", name.text);
    kp_unlock_objects();
    return compiled;
}

/* This and the next leave by a jump where they can, so that no sample takes Taichi's work for ours.
 */
static uint64_t compile(uint64_t program, uint64_t settings, uint64_t abilities, uint64_t source)
{
    kp_lock_objects();
    bool is_known = kp_find_object(key_of(SOURCE, source));
    kp_unlock_objects();
    return (is_known ? real[COMPILE] : learn)(program, settings, abilities, source);
}

static uint32_t cpu_stream(uint32_t *ordinal)
{
    static _Atomic uint32_t device, stream;
    if (!stream) {
        device = kp_define_device("CPU", true, "CPU");
        stream = kp_journal_define(
            KP_RECORD_STREAM,
            &(struct kp_stream_record){.kind = KP_STREAM_INDEPENDENT, .device = device});
    }
    *ordinal = device;
    return stream;
}

/* The thread is not busy meanwhile: an exception may end the call, and a kernel may call out. */
static uint64_t time_call(struct kp_described_call *call, enum row row, const uint64_t arguments[4])
{
    kp_open_call(call, true);
    kp_close_call(call);
    kp_start_call(call);
    uint64_t returned = real[row](arguments[0], arguments[1], arguments[2], arguments[3]);
    kp_end_call(call);
    kp_local.busy |= call->is_recorded;
    return returned;
}

/* A kernel's first launch makes its machine code. That is recorded as a load, and the kernel, which
 * cannot be told from it, as taking no time. */
static __attribute__((noinline)) uint64_t run_on_cpu(struct kernel *kernel, const uint64_t *caller,
                                                     uint64_t program, uint64_t compiled,
                                                     uint64_t context)
{
    static const uint32_t unknown[3];
    struct kp_described_call call = {{&kp_taichi_backend, .caller = caller}};
    uint64_t returned = time_call(&call, LAUNCH, (const uint64_t[4]){program, compiled, context});
    if (call.is_recorded) {
        struct kp_operation_record operation = {.kind = KP_OPERATION_KERNEL};
        operation.queue = call.fields.stream = cpu_stream(&operation.device);
        if (!kernel->shape) {
            kernel->shape =
                kp_define_shape(kp_journal_string(kernel->named.name), unknown, unknown);
            kp_record_described(&call, COMPILE);
            call.call.start = call.call.end;
        }
        call.fields.object = operation.shape = kernel->shape;
        call.fields.correlation = operation.correlation = call.is_timed ? kp_next_correlation() : 0;
        operation.start = call.call.start;
        operation.duration = call.call.end - call.call.start;
        kp_record_described(&call, LAUNCH);
        if (call.is_timed)
            kp_journal_add(KP_RECORD_OPERATION, &operation, 1);
    }
    kp_close_call(&call);
    return returned;
}

static enum arch arch_of(uint64_t compiled)
{
    enum {
        ARCH_METHOD = 2 /* after the destructor's two */
    };
    return (enum arch)(*(function *const *const *)compiled)[ARCH_METHOD](compiled, 0, 0, 0);
}

/* Returns the kernel if it runs on the CPU. */
static __attribute__((noinline)) struct kernel *prepare_launch(uint64_t compiled,
                                                               const uintptr_t *caller)
{
    enum arch arch = arch_of(compiled);
    is_on_cpu = arch == X64 || arch == ARM64;
    if (arch == CUDA || kp_session_state == KP_STOPPED)
        return NULL;
    kp_lock_objects();
    struct kernel *kernel = kp_find_object(key_of(COMPILED, compiled));
    kp_begin_naming(kernel && !is_on_cpu ? &kernel->named : NULL, caller);
    kp_unlock_objects();
    if (kernel)
        kp_announce_parts(&kernel->named, caller);
    return is_on_cpu ? kernel : NULL;
}

static uint64_t launch(uint64_t program, uint64_t compiled, uint64_t context, uint64_t unused)
{
    const uintptr_t *caller = KP_RETURN_SLOT();
    struct kernel *kernel = prepare_launch(compiled, caller);
    if (!kernel)
        return real[LAUNCH](program, compiled, context, unused);
    /* Not by a jump, which would leave the return slot to a frame that is not ours. */
    volatile uint64_t returned = run_on_cpu(kernel, caller, program, compiled, context);
    return returned;
}

/* An element's own size is not known here, but its value travels in eight bytes. */
static __attribute__((noinline)) uint64_t access_on_cpu(enum row row, const uintptr_t *caller,
                                                        const uint64_t arguments[4])
{
    struct kp_described_call call = {{&kp_taichi_backend, .caller = caller},
                                     .fields.bytes = sizeof(uint64_t)};
    uint64_t returned = time_call(&call, row, arguments);
    if (call.is_recorded)
        call.fields.stream = cpu_stream(&(uint32_t){0});
    kp_record_described(&call, row);
    kp_close_call(&call);
    return returned;
}

#define ACCESSOR(name, row)                                                           \
    static uint64_t name(uint64_t a, uint64_t b, uint64_t c, uint64_t d)              \
    {                                                                                 \
        if (!is_on_cpu)                                                               \
            return real[row](a, b, c, d);                                             \
        return access_on_cpu(row, KP_RETURN_SLOT(), (const uint64_t[4]){a, b, c, d}); \
    }
ACCESSOR(read_element, READ)
ACCESSOR(write_element, WRITE)

static void release(unsigned kind, void *object)
{
    if (kind == COMPILED)
        free(((struct kernel *)object)->named.shaders);
}

/* The kernels go with their program, as at ti.reset(). */
static uint64_t finalize(uint64_t program, uint64_t b, uint64_t c, uint64_t d)
{
    is_on_cpu = false;
    kp_lock_objects();
    kp_begin_naming(NULL, NULL);
    kp_remove_objects(real, release);
    kp_unlock_objects();
    return real[FINALIZE](program, b, c, d);
}

static const struct {
    const char *symbol;
    function *hook;
} hooks[FUNCTIONS] = {
    [LAUNCH] = {"_ZN6taichi4lang7Program13launch_kernelERKNS0_18CompiledKernelDataERNS0_"
                "20LaunchContextBuilderE",
                launch},
    [COMPILE] = {"_ZN6taichi4lang7Program14compile_kernelERKNS0_13CompileConfigERKNS0_"
                 "22DeviceCapabilityConfigERKNS0_6KernelE",
                 compile},
    [READ] = {"_ZNK6taichi4lang7Ndarray4readERKSt6vectorIiSaIiEE", read_element},
    [WRITE] = {"_ZNK6taichi4lang7Ndarray5writeERKSt6vectorIiSaIiEENS0_13TypedConstantE",
               write_element},
    [FINALIZE] = {"_ZN6taichi4lang7Program8finalizeEv", finalize},
    [GET_NAME] = {"_ZNK6taichi4lang6Kernel8get_nameB5cxx11Ev"},
};

/* It counts the slots, and rewrites them only once all are known to be there. */
static void *replacement(const struct dl_phdr_info *module, const char *name, void *bound,
                         void *seen)
{
    (void)module;
    for (int row = 0; row < FUNCTIONS; row++)
        if (hooks[row].hook && strcmp(name, hooks[row].symbol) == 0) {
            *(unsigned *)seen |= 1U << row;
            return is_hooked ? (void *)hooks[row].hook : bound;
        }
    return bound;
}

static void hook(void *library, const void *initializer)
{
#ifdef __x86_64__
    for (int row = 0; row < FUNCTIONS; row++)
        if (!(real[row] = (function *)kp_probe_symbol(library, hooks[row].symbol)))
            return;
    struct dl_phdr_info module;
    unsigned seen = 0;
    if (!kp_find_module(initializer, &module))
        return;
    kp_rebind_own_functions(&module, replacement, &seen);
    is_hooked = seen == (1U << GET_NAME) - 1;
    kp_rebind_own_functions(&module, replacement, &seen);
#else
    (void)library, (void)initializer, (void)replacement;
#endif
}

static void notice_module(const char *name, void *library, const void *initializer)
{
    if (!kp_starts_with(name, "PyInit_taichi_") || importer || kp_session_state == KP_STOPPED)
        return;
    importer = getpid();
    hook(library, initializer);
    if (!is_hooked)
        kp_journal_property("unhooked",
                            "only Taichi 1.7 on x86-64 tells kprobe its launches, so kernels have "
                            "no names and accesses to fields are not recognised");
}

/* Taichi falls back to the CPU with little notice, and a user would wait for a trace in vain. */
__attribute__((destructor)) static void finish(void)
{
    if (kp_session_state == KP_IDLE && importer == getpid() && !is_hooked && !kp_settings()->quiet)
        kp_say(
            "NOTHING RECORDED: Taichi used no GPU, and only Taichi 1.7 on x86-64 can be recorded "
            "on the CPU. Without the unversioned libcuda.so, ti.cuda falls back to the CPU");
}

struct kp_backend kp_taichi_backend = {
    .api = KP_API_CPU,
    .calls = rows,
    .call_count = sizeof rows / sizeof *rows,
    .describe = kp_describe_as_given,
    .notice_module = notice_module,
};
