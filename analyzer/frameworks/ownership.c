#include "analyzer/frameworks/ownership.h"

#include "analyzer/model/source.h"
#include "analyzer/util/text.h"

#include <fnmatch.h>
#include <string.h>

static const char python_package[] = "python", julia_package[] = "julia",
                  generated_package[] = "generated";

/* multiprocessing starts its workers with -c too. */
static bool runs_string(const struct kp_timeline *timeline)
{
    KP_EACH (property, timeline->properties)
        if (strcmp(property->value, "--multiprocessing-fork") == 0)
            return false;
    KP_EACH (frame, timeline->frames) {
        const struct kp_position *position = frame->position_count && !frame->caller
                                                 ? &timeline->positions.items[frame->first_position]
                                                 : NULL;
        if (position && position->file && position->function &&
            strcmp(position->file, "<string>") == 0 && strcmp(position->function, "<module>") == 0)
            return true;
    }
    return false;
}

/* conda puts a framework's native code in the environment's own lib/. */
static bool is_environment(const struct kp_timeline *timeline, const char *root, size_t size)
{
    static const char *const parts[] = {"^bin/python", "^lib/python3", "^lib/libpython", NULL};
    KP_EACH (module, timeline->modules)
        if (strncmp(module->path, root, size) == 0 && kp_contains_any(module->path + size, parts))
            return true;
    return false;
}

void kp_ownership_init(struct kp_ownership *ownership, const struct kp_timeline *timeline)
{
    *ownership = (struct kp_ownership){.runs_string = runs_string(timeline),
                                       .traced = kp_framework_of_trace(timeline)};
    KP_EACH (module, timeline->modules)
        for (int i = 0; i < KP_FRAMEWORK_COUNT; i++) {
            const char *core = kp_frameworks[i]->core;
            const char *found = core ? strstr(module->path, core) : NULL;
            if (found && found > module->path && found[-1] == '/' &&
                !is_environment(timeline, module->path, (size_t)(found - module->path))) {
                ownership->roots[i].path = module->path;
                ownership->roots[i].size = (size_t)(found - module->path);
            }
        }
}

static const char *own_paths[KP_MOST_OWN_PATHS + 1];

bool kp_declare_own(const char *part)
{
    size_t count = 0;
    while (own_paths[count])
        count++;
    if (count < KP_MOST_OWN_PATHS)
        own_paths[count] = part;
    return count < KP_MOST_OWN_PATHS;
}

static bool is_declared_foreign(const char *file)
{
    const char *const *part = own_paths;
    while (*part && !strstr(file, *part))
        part++;
    return *own_paths && !*part;
}

static bool is_example(const char *path)
{
    KP_EACH_FRAMEWORK (framework)
        if (framework->examples && strstr(path, framework->examples))
            return true;
    return false;
}

const struct kp_framework *kp_framework_of(const struct kp_ownership *ownership, const char *path)
{
    if (is_example(path))
        return NULL;
    for (int i = 0; i < KP_FRAMEWORK_COUNT; i++) {
        size_t root = ownership->roots[i].size;
        if (kp_contains_any(path, kp_frameworks[i]->paths) ||
            (kp_frameworks[i]->generated && kp_frameworks[i]->generated(path)) ||
            (root && strncmp(path, ownership->roots[i].path, root) == 0))
            return kp_frameworks[i];
    }
    return NULL;
}

enum kp_owner kp_module_owner(const struct kp_ownership *ownership, const char *path)
{
    static const char *const folders[] = {"^/lib", "^/usr/lib", "-packages/", "/lib/python3", NULL};
    static const char *const files[] = {"^libffi",  "^libc.so",    "^libstdc++",
                                        "^libgomp", "^linux-vdso", NULL};
    return kp_framework_of(ownership, path) || kp_contains_any(path, folders) ||
                   kp_contains_any(basename(path), files) || kp_is_vendors(path) ||
                   kp_is_interpreter(path) || kp_is_recorder(path)
               ? KP_OWNER_SYSTEM
               : KP_OWNER_USER;
}

bool *kp_find_own_modules(const struct kp_timeline *timeline, struct kp_pool *pool)
{
    struct kp_ownership ownership;
    kp_ownership_init(&ownership, timeline);
    bool *own = KP_NEW(pool, bool, timeline->modules.count);
    for (size_t i = 1; i < timeline->modules.count; i++)
        own[i] = kp_module_owner(&ownership, timeline->modules.items[i].path) == KP_OWNER_USER;
    return own;
}

enum kp_owner kp_python_owner(const struct kp_ownership *ownership, const char *file)
{
    /* The PyTorch profiler gives paths relative to sys.path. */
    static const char *const support[] = {
        "-packages/numpy/", "-packages/cuda/", "-packages/pycuda/", "^numpy/",  "^contextlib.py",
        "^functools.py",    "^threading.py",   "^runpy.py",         "^copy.py", NULL};
    static const char *const typed[] = {"^<stdin",    "^<python-input", "^<ipython-input",
                                        "^<console>", "^<cell",         NULL};
    if (*file == '<')
        return kp_contains_any(file, typed)                              ? KP_OWNER_USER
               : ownership->runs_string && strcmp(file, "<string>") == 0 ? KP_OWNER_ANONYMOUS
                                                                         : KP_OWNER_GENERATED;
    const struct kp_framework *framework = kp_framework_of(ownership, file);
    if (framework && framework->generated && framework->generated(file))
        return KP_OWNER_GENERATED;
    if (framework || kp_contains_any(file, support))
        return KP_OWNER_SYSTEM;
    /* Julia's own library has relative paths. */
    if (kp_has_suffix(file, ".jl") && (*file != '/' || strstr(file, "/share/julia/")))
        return KP_OWNER_SYSTEM;
    if (kp_has_suffix(file, ".jl") && strstr(file, "/.julia/packages/"))
        return KP_OWNER_PACKAGE;
    if (strstr(file, "-packages/"))
        return is_example(file) ? KP_OWNER_USER : KP_OWNER_PACKAGE;
    if (strstr(file, "/lib/python3") || strstr(file, "/lib64/python3"))
        return KP_OWNER_SYSTEM;
    return is_declared_foreign(file) ? KP_OWNER_PACKAGE : KP_OWNER_USER;
}

bool kp_is_interpreter(const char *path)
{
    return kp_contains_any(basename(path), KP_PARTS("^python", "^libpython"));
}

bool kp_is_vendors(const char *path)
{
    static const char *const files[] = {
        "^libcuda.",  "^libcudart",   "^libcupti",      "^libcublas",   "^libcudnn", "^libcufft",
        "^libcurand", "^libcusolver", "^libcusparse",   "^libcutensor", "^libnccl",  "^libnvinfer",
        "^libOpenCL", "^libnvidia-",  "^libvulkan",     "^libVkLayer",  "^libEGL",   "^libGL.",
        "^libGLX",    "^libGLES",     "^libGLdispatch", "^libOpenGL",   NULL};
    return kp_contains_any(basename(path), files) || strstr(path, "-packages/nvidia/");
}

bool kp_is_recorder(const char *path)
{
    return kp_has_prefix(basename(path), "libkprobe");
}

const char *kp_package_of(const struct kp_ownership *ownership, const char *path, bool native,
                          struct kp_pool *pool)
{
    const struct kp_framework *framework = kp_framework_of(ownership, path);
    if (kp_contains_any(path, KP_PARTS("/libjulia", "/lib/julia/")))
        return julia_package;
    if (framework && framework->package)
        return framework->package;
    const char *name = NULL;
    for (const char *at = path; (at = strstr(at, "-packages/"));)
        name = at += strlen("-packages/");
    if (!name && kp_has_suffix(path, ".jl")) {
        name = strstr(path, "/packages/");
        if (!name && (*path != '/' || strstr(path, "/share/julia/")))
            return julia_package;
        name = name ? name + strlen("/packages/") : basename(path);
    }
    if (!name && !native && *path == '/' && is_declared_foreign(path) && !strstr(path, "/python3"))
        name = basename(path);
    if (!name && *path == '<')
        return kp_has_prefix(path, "<frozen ") ? python_package : generated_package;
    if (!name && !native && *path != '/' && strchr(path, '/'))
        name = path;
    if (!name && (!native || strstr(path, "/lib/python3") || kp_is_interpreter(path)))
        return python_package;
    name = name ? name : basename(path);
    /* Before 2.34, glibc's files have names such as libc-2.28.so. */
    bool has_release = fnmatch("*-2.[0-9][0-9].so", name, FNM_PATHNAME) == 0;
    size_t size = has_release ? strlen(name) - strlen("-2.28.so") : strcspn(name, "/.");
    return kp_format(pool, "%.*s", (int)size, name);
}

bool kp_is_standard(const char *package)
{
    static const char *const standard[] = {
        python_package, julia_package, generated_package, "libc",       "libm",  "libstdc++",
        "libgcc_s",     "libffi",      "libpthread",      "linux-vdso", "[vdso]"};
    for (size_t i = 0; i < KP_COUNT(standard); i++)
        if (strcmp(package, standard[i]) == 0)
            return true;
    return false;
}

enum kp_owner kp_native_source_owner(const char *file)
{
    return kp_is_system_source(file) || kp_framework_of_source(file) || is_declared_foreign(file)
               ? KP_OWNER_SYSTEM
               : KP_OWNER_USER;
}

const struct kp_framework *kp_framework_of_source(const char *file)
{
    KP_EACH_FRAMEWORK (framework)
        if (kp_contains_any(file, framework->sources))
            return framework;
    return NULL;
}
