#include "cupti/library.h"

#include "preload/base/forks.h"
#include "preload/base/settings.h"
#include "preload/cuda/driver.h"
#include "preload/output/journal.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

enum {
    OLDEST_MAJOR = 12
};

struct kp_cupti kp_cupti;

/* What the libraries already in the process tell us. */
struct mapped {
    char cupti[PATH_MAX];
    char packages[PATH_MAX]; /* the last site-packages that anything was loaded from */
};

static int inspect_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct mapped *mapped = context;
    const char *path = module->dlpi_name, *packages = strstr(path, "-packages/");
    if (!*mapped->cupti && kp_starts_with(basename(path), "libcupti"))
        snprintf(mapped->cupti, sizeof mapped->cupti, "%s", path);
    if (packages)
        snprintf(mapped->packages, sizeof mapped->packages, "%.*s-packages", (int)(packages - path),
                 path);
    return 0;
}

static void *open_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        dlerror();
    return library;
}

/* `pattern` is a glob for directories under `root`. */
static void *open_under(const char *root, const char *pattern, int driver_major)
{
    void *library = NULL;
    for (int major = driver_major; root && *root && !library && major >= OLDEST_MAJOR; major--) {
        char *wanted;
        if (asprintf(&wanted, "%s/%s/libcupti.so.%d", root, pattern, major) < 0)
            break;
        glob_t found = {0};
        glob(wanted, GLOB_BRACE, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc && !library; i++)
            library = open_library(found.gl_pathv[i]);
        globfree(&found);
        free(wanted);
    }
    return library;
}

/* The environment's copy comes first because a framework imported later will get ours by name. */
static void *open_from_python(const struct mapped *mapped, int driver_major)
{
    static const char folders[] = "{lib/python3*/site-packages/nvidia/*/lib,lib}";
    void *library = open_under(mapped->packages, "nvidia/*/lib", driver_major);
    char bin[PATH_MAX];
    const char *program = (const char *)getauxval(AT_EXECFN);
    if (!library && program && kp_starts_with(basename(program), "python")) {
        snprintf(bin, sizeof bin, "%.*s..", (int)(basename(program) - program), program);
        library = open_under(bin, folders, driver_major);
    }
    if (!library)
        library = open_under(getenv("VIRTUAL_ENV"), folders, driver_major);
    return library ? library : open_under(getenv("CONDA_PREFIX"), folders, driver_major);
}

static void *open_from_toolkit(int driver_major, const char **source)
{
    static const char folders[] = "{lib64,lib,extras/CUPTI/lib64}";
    void *library = open_under(getenv(*source = "CUDA_HOME"), folders, driver_major);
    if (!library)
        library = open_under(getenv(*source = "CUDA_PATH"), folders, driver_major);
    for (int major = driver_major; !library && major >= OLDEST_MAJOR; major--) {
        char name[32];
        snprintf(name, sizeof name, "libcupti.so.%d", major);
        library = open_library(name);
        *source = "the loader's path";
    }
    if (library)
        return library;
    *source = "/usr/local or /opt";
    return open_under("{/usr/local,/opt}/cuda*", folders, driver_major);
}

static void *open_cupti(int driver_major, const char **source, char *problem, size_t size)
{
    const char *setting = kp_settings()->cupti;
    if (*setting) {
        *source = "KPROBE_CUPTI";
        void *library = dlopen(setting, RTLD_NOW | RTLD_LOCAL);
        if (!library)
            snprintf(problem, size, "KPROBE_CUPTI: %s", dlerror());
        return library;
    }
    static struct mapped mapped; /* static to spare the stack of the program's thread */
    kp_each_module(inspect_module, &mapped);
    void *library = *mapped.cupti ? open_library(mapped.cupti) : NULL;
    *source = library ? "the process" : "the Python environment";
    if (!library)
        library = open_from_python(&mapped, driver_major);
    if (!library)
        library = open_from_toolkit(driver_major, source);
    if (!library)
        snprintf(problem, size,
                 "no libcupti.so.%d was found; install the CUDA toolkit or the nvidia-cuda-cupti "
                 "wheel, or name one in KPROBE_CUPTI",
                 driver_major);
    return library;
}

/* From CUDA 13 the number is the release's own; before, it counted revisions of the interface. */
static int major_of(uint32_t cupti_version)
{
    return cupti_version >= 10000 ? (int)(cupti_version / 10000) : cupti_version >= 18 ? 12 : 11;
}

bool kp_cupti_load(char *problem, size_t size)
{
    int driver_version = 0;
    CUresult (*get_driver_version)(int *) = kp_driver_symbol("cuDriverGetVersion");
    if (!get_driver_version || get_driver_version(&driver_version) != CUDA_SUCCESS ||
        driver_version / 1000 < OLDEST_MAJOR) {
        snprintf(problem, size, "device times need a driver for CUDA %d or later", OLDEST_MAJOR);
        return false;
    }
    const char *source;
    void *library = open_cupti(driver_version / 1000, &source, problem, size);
    if (!library)
        return false;

    uint32_t version = 0;
    CUptiResult (*get_version)(uint32_t *) = kp_probe_symbol(library, "cuptiGetVersion");
    if (!get_version || get_version(&version) != CUPTI_SUCCESS) {
        snprintf(problem, size, "the library found does not say which CUPTI it is");
        return false;
    }
    if (major_of(version) < OLDEST_MAJOR || major_of(version) > driver_version / 1000) {
        snprintf(problem, size, "CUPTI %d does not suit this CUDA %d driver; see KPROBE_CUPTI",
                 major_of(version), driver_version / 1000);
        return false;
    }
    kp_cupti.version = version;
    const char *missing = NULL;
#define FIND(name)                                   \
    kp_cupti.name = kp_probe_symbol(library, #name); \
    missing = kp_cupti.name ? missing : #name;
    KP_CUPTI_FUNCTIONS(FIND)
    if (missing)
        snprintf(problem, size, "this CUPTI lacks %s", missing);
    Dl_info found;
    if (!missing && dladdr((void *)get_version, &found)) {
        kp_journal_property("cupti", "%u", version);
        kp_journal_property("cupti_path", "%s", found.dli_fname);
        kp_journal_property("cupti_source", "%s", source);
    }
    return !missing;
}
