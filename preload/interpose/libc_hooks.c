/* Leads to our hooks of libc's functions those who would go past them. */
#include "preload/base/libc.h"
#include "preload/core/backend.h"

#include <stddef.h>

#define DECLARE(name) extern kp_entry hook_##name __asm__(#name);
KP_LIBC_FUNCTIONS(DECLARE)

static const struct hook {
    const char *name;
    kp_entry *entry;
} hooks[] = {
#define ROW(name) {#name, hook_##name},
    KP_LIBC_FUNCTIONS(ROW)};

KP_UNSANITIZED static int find(const char *name)
{
    int index = KP_LIBC_COUNT;
    while (index-- && !kp_same_name(name, hooks[index].name))
        continue;
    return index;
}

KP_UNSANITIZED static bool exports(const char *name)
{
    return find(name) >= 0;
}

static bool has_next(const char *name)
{
    return kp_libc_next(find(name));
}

/* A hook that follows ours may look libc's function up, and must not be led back to us. */
static void *wrap(const char *name, void *address)
{
    return address && address == kp_libc_next(find(name)) ? (void *)hooks[find(name)].entry : NULL;
}

struct kp_backend kp_libc_backend = {
    .exports = exports, .has_next = has_next, .wrap = wrap, .rebind = wrap};
