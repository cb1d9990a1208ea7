/* CUPTI's subscription and callbacks. A callback's id is its row in the table, plus one. */
#include "tests/standin/activity.h"

#include <stdlib.h>
#include <string.h>

static _Atomic CUpti_CallbackFunc callback;
static _Atomic bool enabled[KP_MAX_CALLS + 1], context_end_enabled, instantiation_enabled;
static bool was_finalized;
static __thread bool in_exit_callback;

static bool is_attached;

CUptiResult cuptiGetVersion(uint32_t *version)
{
    FAIL_IF_ASKED;
    *version = standin_fault("cupti-newer")  ? 140000
               : standin_fault("cupti-13.5") ? 130501
               : standin_fault("cupti-12.9") ? 28
               : standin_fault("cupti-12.4") ? 22
                                             : 130000;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    FAIL_IF_ASKED;
    *text = result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ? "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"
                                                          : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}

static void on_call(struct standin_call *call, bool returning)
{
    if (returning && instantiation_enabled &&
        strstr(standin_call_name(call->id), "cuGraphInstantiate"))
        callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED,
                 &(CUpti_ResourceData){0});
    if (!enabled[call->id + 1])
        return;
    _Alignas(8) char parameters[KP_MAX_ARGUMENTS * 8];
    const char *signature = standin_call_signature(call->id);
    for (size_t i = 0, offset = 0; signature[i]; i++) {
        size_t width = kp_is_narrow_argument(signature[i]) ? 4 : 8;
        offset += offset % width;
        memcpy(parameters + offset, &call->arguments[i], width);
        offset += width;
    }
    CUpti_CallbackData data = {
        .callbackSite = returning ? CUPTI_API_EXIT : CUPTI_API_ENTER,
        .functionName = standin_call_name(call->id),
        .functionParams = parameters,
        .functionReturnValue = &call->result,
        .correlationData = &call->observer_data,
        .correlationId = call->correlation,
    };
    CUpti_CallbackFunc function = callback; /* another thread may be detaching CUPTI */
    in_exit_callback = returning;
    if (function)
        function(NULL, CUPTI_CB_DOMAIN_DRIVER_API, call->id + 1, &data);
    in_exit_callback = false;
}

static void on_context_ending(void)
{
    if (context_end_enabled)
        callback(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                 &(CUpti_ResourceData){0});
}

void observe_driver(void)
{
    static const struct standin_observer observer = {on_call, on_operation, on_overhead,
                                                     on_migration, on_context_ending};
    standin_observe(&observer);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function,
                           void *context)
{
    FAIL_IF_ASKED;
    if (callback || standin_fault("cupti-taken"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    if (was_finalized && !standin_is_idle())
        abort(); /* CUPTI would wait for the device, perhaps for ever */
    standin_work(was_finalized ? STANDIN_ATTACH_COST : 0);
    callback = function;
    is_attached = true;
    (void)context;
    *subscriber = (CUpti_SubscriberHandle)&callback;
    observe_driver();
    return CUPTI_SUCCESS;
}

static void unsubscribe(void)
{
    standin_observe(NULL);
    for (int id = 0; id <= KP_MAX_CALLS; id++)
        enabled[id] = false;
    context_end_enabled = instantiation_enabled = false;
    callback = NULL;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    FAIL_IF_ASKED;
    (void)subscriber;
    unsubscribe();
    return CUPTI_SUCCESS;
}

/* For tests: 0 if it is detached, 1 if it has merely no subscriber, and 2 if it has one. */
KP_EXPORT int standin_attachment(void);

int standin_attachment(void)
{
    return callback ? 2 : is_attached;
}

/* Crashes wherever the real one may hang or crash. */
CUptiResult cuptiFinalize(void)
{
    FAIL_IF_ASKED;
    if (!in_exit_callback || standin_submitting() || !standin_is_idle() ||
        standin_fault("two-devices") || standin_fault("cupti-12.4"))
        abort();
    unsubscribe();
    forget_activity();
    standin_restart_correlations();
    standin_work(STANDIN_DETACH_COST);
    was_finalized = true;
    is_attached = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    FAIL_IF_ASKED;
    *name = domain == CUPTI_CB_DOMAIN_DRIVER_API ? standin_call_name(id - 1) : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    FAIL_IF_ASKED;
    (void)subscriber;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && standin_call_name(id - 1) &&
        !(standin_fault("cupti-13.5") && strcmp(standin_call_name(id - 1), "cuCtxCreate") == 0))
        enabled[id] = enable;
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE &&
             id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        context_end_enabled = enable;
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED)
        instantiation_enabled = enable;
    else
        return CUPTI_ERROR_INVALID_PARAMETER;
    return CUPTI_SUCCESS;
}
