/* Kokkos Tools. The label of a kernel, a copy or a fence goes on the driver calls that it makes,
 * and a region is a range. Kokkos loads this library itself, by a variable. */
#include "preload/base/local.h"
#include "preload/core/backend.h"
#include "preload/labels/ranges.h"
#include "preload/output/journal.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LABEL_SIZE = 128
};

struct space {
    char name[64];
};

/* One operation makes others, and the outermost names them all. Its own fences have nothing to add,
 * and its own kernels carry their View's label in brackets. */
static void begin(const char *label)
{
    if (kp_local.label_depth++ || !label || kp_session_state == KP_STOPPED)
        return;
    int error = errno;
    char inner[LABEL_SIZE];
    if (kp_starts_with(label, "Kokkos::") || kp_starts_with(label, "Kokkos_")) {
        const char *open = strchr(label, '['), *close = open ? strrchr(open, ']') : NULL;
        snprintf(inner, sizeof inner, "View %.*s", close ? (int)(close - open - 1) : 0,
                 close ? open + 1 : "");
        label = close ? inner : "";
    }
    kp_local.label = *label ? kp_journal_string(label) : 0;
    errno = error;
}

static void end(void)
{
    if (kp_local.label_depth && !--kp_local.label_depth)
        kp_local.label = 0;
}

#define EXPORTED(declaration) \
    KP_EXPORT declaration;    \
    declaration

#define LABELLED(name)                                                                    \
    EXPORTED(void kokkosp_begin_##name(const char *label, uint32_t device, uint64_t *id)) \
    {                                                                                     \
        *id = device;                                                                     \
        begin(label);                                                                     \
    }                                                                                     \
    EXPORTED(void kokkosp_end_##name(uint64_t id))                                        \
    {                                                                                     \
        (void)id;                                                                         \
        end();                                                                            \
    }
LABELLED(parallel_for)
LABELLED(parallel_reduce)
LABELLED(parallel_scan)
LABELLED(fence)

/* Kokkos calls a plain value "Scalar". */
EXPORTED(void kokkosp_begin_deep_copy(struct space to_space, const char *to, const void *to_data,
                                      struct space from_space, const char *from,
                                      const void *from_data, uint64_t bytes))
{
    (void)to_space, (void)to_data, (void)from_space, (void)from_data, (void)bytes;
    char label[LABEL_SIZE];
    snprintf(label, sizeof label, "copy of %s", strcmp(from, "Scalar") != 0 ? from : to);
    begin(label);
}

EXPORTED(void kokkosp_end_deep_copy(void))
{
    end();
}

EXPORTED(void kokkosp_push_profile_region(const char *name))
{
    kp_push_range((const void *)begin, name);
}

EXPORTED(void kokkosp_pop_profile_region(void))
{
    kp_pop_range((const void *)begin);
}

/* Otherwise Kokkos would fence around every kernel and region, for the tool's sake. */
EXPORTED(void kokkosp_request_tool_settings(uint32_t count, bool *requires_global_fencing))
{
    (void)count;
    *requires_global_fencing = false;
}

static bool is_users(const char *variable, const char *library)
{
    const char *value = getenv(variable);
    return value && strcmp(basename(value), basename(library)) != 0;
}

/* Kokkos takes one tool, and aborts if its two variables differ. Before 3.7 it reads only the
 * older, of which later ones complain. Only since 3.4 can a tool do without the fences. */
static void prepare(const char *library)
{
    static const char *const variables[] = {"KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"};
    bool is_taken = is_users(variables[0], library) || is_users(variables[1], library);
    for (int i = 0; i < 2; i++)
        if (!is_users(variables[i], library))
            unsetenv(variables[i]);
    bool is_old = kp_probe_symbol(RTLD_DEFAULT, "_ZN6Kokkos10initializeENS_13InitArgumentsE") &&
                  kp_probe_symbol(RTLD_DEFAULT, "_ZN6Kokkos5Tools9parseArgsEiPPc");
    if (!is_taken)
        setenv(variables[is_old], library, 1);
}

struct kp_backend kp_kokkos_backend = {.prepare = prepare};
