#include "cupti/callbacks.h"

#include "cupti/activity.h"
#include "cupti/attachment.h"
#include "cupti/leak.h"
#include "cupti/migrations.h"
#include "preload/base/worker.h"
#include "preload/core/gate.h"
#include "preload/core/level.h"
#include "preload/core/recorder.h"
#include "preload/core/session.h"
#include "preload/cuda/driver.h"
#include "preload/stacks/native/stack.h"

#include <errno.h>

enum {
    CALLBACK_ID_LIMIT = 2048,
    OPEN_CALL_PATIENCE_NS = 1000 * 1000 * 1000,
};

/* Table rows plus one. Matching by name works with whichever CUPTI is loaded. */
static uint16_t rows_by_callback[CALLBACK_ID_LIMIT];

static atomic_bool calls_escape;
static bool watches_all; /* and not only the calls that are always watched */

static atomic_bool is_listening;
static _Atomic int late_calls_open;
_Atomic uint64_t kp_late_calls;

/* CUPTI counts from 1 in each attachment. */
static _Atomic uint32_t earlier_correlations;

static __thread enum {
    STAYING,
    FINALIZING,
    FINALIZED
} departure __attribute__((tls_model("initial-exec")));

uint32_t kp_correlation(uint32_t id)
{
    return id ? id + KP_PEEK(earlier_correlations) : 0;
}

CUptiResult kp_callbacks_enable(CUpti_SubscriberHandle subscriber)
{
    CUptiResult result = CUPTI_ERROR_NOT_SUPPORTED;
    bool any = false;
    for (uint32_t id = 1; id < CALLBACK_ID_LIMIT; id++) {
        const char *name;
        if (kp_cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS)
            continue;
        /* A callback would cost more than a look-up or a query does. */
        int row = kp_find_call(name);
        if (row < 0 || kp_calls[row].category == KP_QUERY || kp_calls[row].category == KP_LOOKUP)
            continue;
        /* CUPTI 13.5 names some calls for which it then refuses a callback. */
        result = kp_cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
        if (result == CUPTI_SUCCESS)
            rows_by_callback[id] = (uint16_t)(row + 1);
        else if (result != CUPTI_ERROR_INVALID_PARAMETER)
            return result;
        any |= result == CUPTI_SUCCESS;
    }
    if (!any)
        return result;
    watches_all = true;
    kp_cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                 CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED);
    return kp_cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
}

/* Code that bypasses the shim shows itself by these before it can submit any work. */
static bool is_always_watched(enum kp_category category)
{
    return category == KP_INIT || category == KP_LOAD || category == KP_UNLOAD ||
           category == KP_GRAPH_LAUNCH || category == KP_OTHER;
}

CUptiResult kp_callbacks_switch(CUpti_SubscriberHandle subscriber, bool timing)
{
    bool wanted = timing || calls_escape || kp_is_late;
    CUptiResult result = CUPTI_SUCCESS;
    for (uint32_t id = 1; wanted != watches_all && id < CALLBACK_ID_LIMIT && !result; id++)
        if (rows_by_callback[id] && !is_always_watched(kp_calls[rows_by_callback[id] - 1].category))
            result =
                kp_cupti.cuptiEnableCallback(wanted, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    watches_all = wanted;
    return result;
}

/* Any call would do, but this one needs no context and changes nothing. */
bool kp_callbacks_finalize(void)
{
    CUresult (*initialize)(unsigned) = kp_driver_symbol("cuInit");
    departure = FINALIZING;
    initialize(0);
    bool done = departure == FINALIZED;
    departure = STAYING;
    return done;
}

static void finalize(uint32_t correlation)
{
    departure = STAYING;
    if (kp_cupti.cuptiFinalize() != CUPTI_SUCCESS)
        return;
    departure = FINALIZED;
    earlier_correlations += correlation;
    kp_leak_end();
}

/* CUPTI passes the arguments as a structure with each at its natural alignment. */
static void unpack_arguments(const char *signature, const char *parameters, uint64_t *arguments)
{
    for (size_t offset = 0; *signature; signature++, arguments++) {
        size_t width = kp_is_narrow_argument(*signature) ? 4 : 8;
        offset = (offset + width - 1) & ~(width - 1);
        memcpy(arguments, parameters + offset, width);
        offset += width;
    }
}

static void record_escaped_call(unsigned row, const CUpti_CallbackData *data, const void *caller)
{
    uint64_t arguments[KP_MAX_ARGUMENTS] = {0};
    struct kp_observed_call call = {
        .backend = &kp_cuda_backend,
        .id = row,
        .result = (int)*(const CUresult *)data->functionReturnValue,
        .flags = kp_is_late ? 0 : KP_ESCAPED,
        .arguments = arguments,
        .start = *data->correlationData,
        .end = kp_now(),
        .caller = caller,
    };
    int error = errno;
    unpack_arguments(kp_calls[row].signature, data->functionParams, arguments);
    kp_record_call(&call);
    kp_level_update(call.end);
    errno = error;
}

static bool join_late(void)
{
    kp_late_calls++;
    late_calls_open++;
    if (is_listening)
        return true;
    late_calls_open--;
    return false;
}

void kp_callbacks_listen(bool listens)
{
    is_listening = listens;
    for (uint64_t deadline = kp_clock(CLOCK_MONOTONIC_COARSE) + OPEN_CALL_PATIENCE_NS;
         !listens && late_calls_open && kp_clock(CLOCK_MONOTONIC_COARSE) < deadline;)
        kp_worker_yield();
}

bool kp_callbacks_are_open(void)
{
    return late_calls_open;
}

/* The slot that CUPTI keeps from entry to exit holds an escaped call's start, and 0 for others. */
static void on_driver_call(unsigned row, const CUpti_CallbackData *data, const void *caller)
{
    if (data->callbackSite == CUPTI_API_EXIT) {
        if (kp_calls[row].category == KP_ALLOC && kp_calls[row].traits & KP_MANAGED)
            kp_migrations_want();
        /* A call that began before a late attachment had no entry. */
        if (kp_local.busy && *data->correlationData) {
            if (kp_passes_gate(&kp_calls[row]))
                kp_gate_leave();
            record_escaped_call(row, data, caller);
            kp_local.busy = false;
            late_calls_open -= kp_is_late;
        } else if (departure == FINALIZING) {
            finalize(data->correlationId);
        }
    } else if (kp_local.busy) {
        *data->correlationData = 0;
        if (!kp_local.correlation)
            kp_local.correlation = kp_correlation(data->correlationId);
    } else if (kp_is_late && !join_late()) {
        *data->correlationData = 0;
    } else {
        kp_local.busy = true;
        if (!kp_is_late && !calls_escape && !atomic_exchange(&calls_escape, true)) {
            kp_attachment_pin();
            kp_level_refresh();
        }
        if (kp_passes_gate(&kp_calls[row]))
            kp_gate_enter();
        kp_local.correlation = kp_correlation(data->correlationId);
        *data->correlationData = kp_now();
    }
}

void kp_callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)context;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < CALLBACK_ID_LIMIT && rows_by_callback[id])
        on_driver_call(rows_by_callback[id] - 1U, data, KP_RETURN_SLOT());
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED)
        kp_leak_begin();
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE && kp_session_state == KP_RECORDING)
        kp_activity_flush(0);
}
