/* default-stream: work on the legacy stream, which waits for all blocking streams and holds them
 * all up. Replays with that work no longer waiting for them. */
#include "analyzer/explain/rules/rule.h"

#include <math.h>

static const struct kp_wording wording = {
    "makes the other streams take turns, with", "default-stream call",
    "Give each the stream that uses its result." KP_ORDER_CAVEAT};

static const struct kp_stream_record *stream_of(const struct kp_inquiry *inquiry, uint32_t call)
{
    return &inquiry->timeline->streams.items[kp_call_at(inquiry, call)->stream];
}

static bool is_on(const struct kp_inquiry *inquiry, uint32_t call, enum kp_stream_kind kind)
{
    return call != KP_NONE && kp_call_at(inquiry, call)->stream &&
           stream_of(inquiry, call)->kind == kind;
}

/* With one other stream there is little to overlap; and after an event, the wait is meant. */
static bool could_overlap(const struct kp_inquiry *inquiry)
{
    uint32_t first = 0;
    bool several = false;
    KP_EACH_CALL (index, inquiry->window) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        if (call->category == KP_STREAM_WAIT && is_on(inquiry, index, KP_STREAM_LEGACY))
            return false;
        if (kp_submits(call) && is_on(inquiry, index, KP_STREAM_BLOCKING)) {
            several |= first && first != call->stream;
            first = call->stream;
        }
    }
    return several;
}

static bool follows_other_stream(const struct kp_inquiry *inquiry, const struct kp_call *call)
{
    const struct kp_operation *operations = inquiry->timeline->operations.items;
    KP_EACH_LINK (link, inquiry->graph, inquiry->graph->operations[call->operation].ahead)
        if (is_on(inquiry, operations[link].call, KP_STREAM_BLOCKING))
            return true;
    return false;
}

static void fix(struct kp_inquiry *inquiry, uint32_t call)
{
    KP_EACH_OPERATION (at, inquiry->timeline, kp_call_at(inquiry, call))
        inquiry->plan.operations[at].own_queue_only = true;
}

/* The share of its device's threads that a kernel takes; all of them, if that is not known. */
static double room_taken(const struct kp_timeline *timeline, const struct kp_operation *operation)
{
    const struct kp_shape *shape = &timeline->shapes.items[operation->shape];
    double threads = 1;
    for (int i = 0; i < 3; i++)
        threads *= (double)shape->grid[i] * shape->block[i];
    KP_EACH (device, timeline->devices) {
        double room = (double)device->multiprocessors * device->threads_per_multiprocessor;
        if (device->ordinal == operation->device && room > 0 && threads > 0)
            return fmin(threads / room, 1);
    }
    return 1;
}

/* Kernels overlap only as far as the device has room for them, and copies one way take turns. */
static double largest_gain(const struct kp_inquiry *inquiry)
{
    const struct kp_timeline *timeline = inquiry->timeline;
    double kernels = 0, uploads = 0, downloads = 0;
    KP_EACH_CALL (index, inquiry->window)
        KP_EACH_OPERATION (at, timeline, kp_call_at(inquiry, index)) {
            const struct kp_operation *operation = &timeline->operations.items[at];
            double ns = (double)inquiry->graph->untraced.operations[at].duration;
            unsigned flags = kp_call_at(inquiry, index)->flags;
            if (operation->kind == KP_OPERATION_KERNEL || operation->kind == KP_OPERATION_GRAPH)
                kernels += ns * room_taken(timeline, operation);
            else if (flags & (KP_FROM_HOST | KP_TO_HOST))
                *(flags & KP_TO_HOST ? &downloads : &uploads) += ns;
        }
    double least = fmax(fmax(kernels, 1), fmax(uploads, downloads));
    return fmax((double)inquiry->untraced->duration / least, 1);
}

static void find(struct kp_inquiry *inquiry)
{
    if (!inquiry->untraced || !could_overlap(inquiry))
        return;
    KP_EACH_CALL (index, inquiry->window) {
        const struct kp_call *call = kp_call_at(inquiry, index);
        if (call->operation != KP_NONE && is_on(inquiry, index, KP_STREAM_LEGACY) &&
            !inquiry->graph->calls[index].blocking && follows_other_stream(inquiry, call))
            kp_suspect(inquiry, index, kp_site_of(inquiry, index), &wording);
    }
    inquiry->ceiling = largest_gain(inquiry);
    kp_judge_lines(inquiry, fix);
}

const struct kp_rule kp_default_stream_rule = {"default-stream", KP_SPECIFIC, 0, find};
