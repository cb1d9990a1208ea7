#include "preload/cuda/calls.h"

#include "preload/core/call_macros.h"
#include "preload/opencl/calls.h"

const struct kp_driver_call kp_calls[] = {
#define ROW(name, count, signature, category, traits) {#name, signature, category, traits},
#define CALL ROW
#include "preload/cuda/calls.def"
#define CALL ROW
#include "preload/opencl/calls.def"
};
const unsigned kp_call_count = KP_CALL_COUNT, kp_row_count = sizeof kp_calls / sizeof *kp_calls;

_Static_assert((int)KP_CALL_COUNT <= (int)KP_MAX_CALLS, "raise KP_MAX_CALLS");
#define CALL(name, count, signature, category, traits) \
    _Static_assert(sizeof(signature) == (count) + 1, #name ": one character per argument");
#include "preload/cuda/calls.def"

int kp_find_call(const char *name)
{
    for (int id = 0; id < KP_CALL_COUNT; id++)
        if (kp_same_name(kp_calls[id].name, name))
            return id;
    return -1;
}

bool kp_same_name(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

bool kp_starts_with(const char *text, const char *prefix)
{
    while (*prefix && *prefix == *text)
        prefix++, text++;
    return !*prefix;
}
