/* Taichi falls back to the CPU with little notice, and a user would wait for a trace in vain. */
#include "preload/base/local.h"
#include "preload/base/message.h"
#include "preload/base/settings.h"
#include "preload/core/backend.h"

#include <unistd.h>

static pid_t importer;

static void notice_module(const char *initializer)
{
    if (kp_starts_with(initializer, "PyInit_taichi_"))
        importer = getpid();
}

__attribute__((destructor)) static void finish(void)
{
    if (kp_session_state == KP_IDLE && importer == getpid() && !kp_settings()->quiet)
        kp_say("NOTHING RECORDED: Taichi never used CUDA. Ask for it with ti.init(arch=ti.cuda); "
               "without the unversioned libcuda.so it falls back to the CPU");
}

struct kp_backend kp_module_names_backend = {.notice_module = notice_module};
