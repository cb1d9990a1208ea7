#include "preload/opencl/describe.h"
#include "preload/opencl/loader.h"
#include "preload/opencl/timing.h"
#include "preload/opencl/wrappers.h"

const struct kp_driver_call kp_cl_calls[] = {
#define CALL(name, count, signature, category, traits) {#name, signature, category, traits},
#include "preload/opencl/calls.def"
};

KP_UNSANITIZED static int find_call(const char *name)
{
    int id = kp_starts_with(name, "cl") ? KP_CL_CALL_COUNT : 0;
    while (id-- && !kp_same_name(name, kp_cl_calls[id].name))
        continue;
    return id;
}

KP_UNSANITIZED static bool exports(const char *name)
{
    return find_call(name) >= 0;
}

static bool has_next(const char *name)
{
    return kp_cl_next_entry(find_call(name));
}

static void *wrap(const char *name, void *address)
{
    int id = find_call(name);
    return kp_cl_stands_for(id, address) ? (void *)kp_cl_private_wrappers[id] : NULL;
}

static void *rebind(const char *name, void *address)
{
    bool is_ours = !address || kp_cl_lies_in_loader(address);
    return is_ours ? (void *)kp_cl_private_wrappers[find_call(name)] : NULL;
}

static void collect(bool last)
{
    (void)last;
    kp_cl_collect_all();
}

struct kp_backend kp_opencl_backend = {
    .api = KP_API_OPENCL,
    .calls = kp_cl_calls,
    .call_count = KP_CL_CALL_COUNT,
    .describe = kp_cl_describe_call,
    .collect = collect,
    .exports = exports,
    .has_next = has_next,
    .wrap = wrap,
    .rebind = rebind,
};
