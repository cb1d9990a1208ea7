#include "preload/cuda/calls.h"

#include "preload/cuda/call_ids.h"

const struct kp_driver_call kp_calls[] = {
#define CALL(name, count, signature, category, traits) {#name, signature, category, traits},
#include "preload/cuda/calls.def"
};
const unsigned kp_call_count = KP_CALL_COUNT;

_Static_assert((int)KP_CALL_COUNT <= (int)KP_MAX_CALLS, "raise KP_MAX_CALLS");
#define CALL(name, count, signature, category, traits) \
    _Static_assert(sizeof(signature) == (count) + 1, #name ": one character per argument");
#include "preload/cuda/calls.def"

KP_UNSANITIZED int kp_find_call(const char *name)
{
    for (int id = 0; id < KP_CALL_COUNT; id++)
        if (kp_same_name(kp_calls[id].name, name))
            return id;
    return -1;
}
