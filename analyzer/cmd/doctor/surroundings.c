#include "analyzer/cmd/doctor/checkup.h"

#include "analyzer/util/files.h"
#include "analyzer/util/text.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

static void check_library(struct kp_checkup *checkup)
{
    struct kp_pool *pool = checkup->pool;
    const char *own = kp_format(pool, "%s/libkprobe.so", checkup->library_directory);
    /* Not printed as a paragraph, which would cut a long path. */
    fprintf(checkup->page->out, "kprobe " KP_VERSION ", LD_PRELOAD=%s\n\n",
            kp_printable(pool, kp_shell_word(pool, own)));

    /* The library stays inert when it is opened rather than preloaded. */
    void *library = dlopen("libkprobe.so", RTLD_LAZY | RTLD_LOCAL);
    struct link_map *map;
    const char *found = library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0
                            ? kp_pool_adopt(pool, realpath(map->l_name, NULL))
                            : NULL;
    if (found && strcmp(found, own) == 0)
        kp_diagnose(checkup, KP_OK, "preload", "LD_PRELOAD=libkprobe.so resolves");
    else
        kp_diagnose(
            checkup, KP_NOTE, "preload",
            "LD_PRELOAD=libkprobe.so %s. Use kprobe run, the full path, or eval \"$(kprobe env)\".",
            found ? kp_format(pool, "resolves to another copy, %s", found) : "does not resolve");
}

static void check_directory(struct kp_checkup *checkup)
{
    const char *setting = getenv("KPROBE_OUTPUT");
    const char *label = setting && *setting ? setting : "the current directory";
    int error = kp_directory_error(setting && *setting ? setting : ".");
    if (!error)
        kp_diagnose(checkup, KP_OK, "traces", "go to %s", label);
    else
        kp_diagnose(checkup, KP_PROBLEM, "traces",
                    "cannot be written to %s: %s. Name another directory in KPROBE_OUTPUT.", label,
                    strerror(error));
}

static void check_clashes(struct kp_checkup *checkup)
{
    static const struct {
        const char *variable, *effect;
        enum kp_health health;
    } hooks[] = {
        {"CUDA_INJECTION64_PATH", "kprobe can record host calls only", KP_PROBLEM},
        {"NVTX_INJECTION64_PATH", "kprobe will not see NVTX ranges", KP_NOTE},
    };
    bool clear = true;
    for (size_t i = 0; i < KP_COUNT(hooks); i++) {
        const char *tool = getenv(hooks[i].variable);
        if (!tool || !*tool || kp_has_suffix(tool, "libkprobe.so"))
            continue;
        clear = false;
        kp_diagnose(checkup, hooks[i].health, "other tools",
                    "%s is %s, so %s. Leave that profiler, or unset the variable.",
                    hooks[i].variable, tool, hooks[i].effect);
    }
    const char *preloaded = getenv("LD_PRELOAD");
    if (preloaded && *preloaded && !strstr(preloaded, "libkprobe.so"))
        kp_diagnose(checkup, KP_NOTE, "other tools",
                    "LD_PRELOAD is %s. Keep it, with libkprobe.so in front; kprobe run does so.",
                    preloaded);
    else if (clear)
        kp_diagnose(
            checkup, KP_OK, "other tools",
            "none is injected. If a framework starts its profiler, kprobe hands CUPTI over.");
}

void kp_check_surroundings(struct kp_checkup *checkup)
{
    check_library(checkup);
    check_directory(checkup);
    check_clashes(checkup);
}
