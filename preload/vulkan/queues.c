#include "preload/vulkan/queues.h"

#include "preload/output/journal.h"
#include "preload/vulkan/handlers.h"
#include "preload/vulkan/timing.h"

#include <stdio.h>

enum {
    KEPT_SIGNALS = 16,      /* of a timeline semaphore */
    EVENTS_OF_QUEUE = 4096, /* they are used in turn */
};

struct signal {
    struct kp_vk_queue *queue; /* NULL if there is none */
    uint64_t value, batch, event;
};

/* Of a fence or a semaphore. Only a timeline's have values. */
struct signals {
    struct signal kept[KEPT_SIGNALS];
    uint64_t count;
};

struct submission {
    struct kp_vk_call *call;
    struct kp_vk_queue *queue;
    uint64_t event;
};

static uint32_t stream_of(struct kp_vk_device *device, struct kp_vk_queue *queue)
{
    if (!device->ordinal) {
        char driver[32];
        snprintf(driver, sizeof driver, "Vulkan %u.%u", VK_API_VERSION_MAJOR(device->version),
                 VK_API_VERSION_MINOR(device->version));
        device->ordinal = kp_define_device(device->name, device->is_cpu, driver);
    }
    if (!queue->stream)
        queue->stream = kp_journal_define(
            KP_RECORD_STREAM,
            &(struct kp_stream_record){(uint64_t)device->handle, (uint64_t)queue->handle, 0,
                                       KP_STREAM_INDEPENDENT, device->ordinal});
    return queue->stream;
}

uint32_t kp_vk_likely_stream(struct kp_vk_device *device, uint32_t family)
{
    struct kp_vk_queue *queue = device->queues;
    while (queue && queue->family != family)
        queue = queue->next;
    return queue ? stream_of(device, queue) : 0;
}

static void add_queue(const struct kp_vk_call *call, VkQueue handle, uint32_t family)
{
    struct kp_vk_queue *queue =
        handle ? kp_enter_object(kp_vk_key(call, VK_OBJECT_TYPE_QUEUE, (uint64_t)handle),
                                 sizeof *queue)
               : NULL;
    if (!queue || queue->handle)
        return;
    *queue = (struct kp_vk_queue){NULL, handle, family};
    struct kp_vk_queue **link = &call->device->queues;
    while (*link)
        link = &(*link)->next;
    *link = queue;
}

void kp_vk_add_queue(struct kp_vk_call *call)
{
    add_queue(call, *(VkQueue *)call->arguments[3], (uint32_t)call->arguments[1]);
}

void kp_vk_add_queue_2(struct kp_vk_call *call)
{
    add_queue(call, *(VkQueue *)call->arguments[2],
              ((const VkDeviceQueueInfo2 *)call->arguments[1])->queueFamilyIndex);
}

/* It moves to the head of the device's list. */
static struct kp_vk_queue *use_queue(struct kp_vk_call *call)
{
    struct kp_vk_queue **link = &call->device->queues, *queue;
    while ((queue = *link) && (uint64_t)queue->handle != call->arguments[0])
        link = &queue->next;
    if (!queue)
        return NULL;
    *link = queue->next;
    queue->next = call->device->queues;
    call->device->queues = queue;
    if (call->described.is_recorded)
        call->described.fields.stream = stream_of(call->device, queue);
    return queue;
}

static void note_signal(const struct submission *submission, VkObjectType type, uint64_t handle,
                        uint64_t value)
{
    struct signals *signals =
        handle ? kp_enter_object(kp_vk_key(submission->call, type, handle), sizeof *signals) : NULL;
    if (signals)
        signals->kept[signals->count++ % KEPT_SIGNALS] = (struct signal){
            submission->queue, value, submission->queue->submitted, submission->event};
}

/* The latest with no more than this value. */
static struct signal signal_of(const struct kp_vk_call *call, VkObjectType type, uint64_t handle,
                               uint64_t value)
{
    const struct signals *signals = kp_find_object(kp_vk_key(call, type, handle));
    for (uint64_t back = 1; signals && back <= signals->count && back <= KEPT_SIGNALS; back++)
        if (signals->kept[(signals->count - back) % KEPT_SIGNALS].value <= value)
            return signals->kept[(signals->count - back) % KEPT_SIGNALS];
    return (struct signal){0};
}

static void depend_on(struct kp_vk_call *call, uint64_t event)
{
    uint64_t *awaited = call->described.awaited;
    int at = 0;
    while (at < KP_MOST_AWAITED - 1 && awaited[at])
        at++;
    awaited[at] = event;
}

static void follow(const struct submission *submission, VkSemaphore semaphore, uint64_t value)
{
    struct signal signal =
        signal_of(submission->call, VK_OBJECT_TYPE_SEMAPHORE, (uint64_t)semaphore, value);
    if (signal.queue && signal.queue != submission->queue)
        depend_on(submission->call, signal.event);
}

static void run(const struct submission *submission, struct kp_vk_recording *recording)
{
    struct kp_vk_call *call = submission->call;
    struct kp_call_record *fields = &call->described.fields;
    bool is_repeat = recording->submissions++ && recording->has_work;
    call->worked |= recording->run.queue != NULL;
    kp_vk_end_run(recording, !(recording->usage & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT));
    fields->flags |= recording->draws ? KP_DRAWS : 0;
    if (is_repeat && !fields->object) {
        call->device->resubmits = true;
        call->row++;
        fields->object = (uint64_t)recording->handle;
    }
    if (!recording->work.count || !call->described.is_recorded ||
        (is_repeat && !call->described.is_timed))
        return;
    fields->correlation = fields->correlation ? fields->correlation : kp_next_correlation();
    kp_vk_begin_run(recording,
                    (struct kp_vk_run){submission->queue, NULL, submission->queue->submitted,
                                       .correlation = fields->correlation, is_repeat});
    call->worked = true;
}

static void run_with_secondaries(const struct submission *submission, VkCommandBuffer handle)
{
    struct kp_vk_recording *primary = kp_vk_recording_of(submission->call, (uint64_t)handle);
    if (!primary)
        return;
    run(submission, primary);
    for (size_t i = 0; i < primary->secondaries.count; i++) {
        struct kp_vk_recording *secondary =
            kp_vk_recording_of(submission->call, (uint64_t)primary->secondaries.items[i]);
        if (secondary)
            run(submission, secondary);
    }
}

/* All is noted beforehand, since another thread may see the work end before the call returns. */
static struct submission begin_submission(struct kp_vk_call *call)
{
    struct kp_vk_queue *queue = use_queue(call);
    if (queue)
        call->described.fields.destination =
            (uint64_t)queue + (queue->submitted % EVENTS_OF_QUEUE << 48);
    return (struct submission){call, queue, call->described.fields.destination};
}

void kp_vk_submit(struct kp_vk_call *call)
{
    const VkSubmitInfo *batches = (const void *)call->arguments[2];
    struct submission submission = begin_submission(call);
    if (!submission.queue)
        return;
    for (const VkSubmitInfo *batch = batches; batch != batches + (uint32_t)call->arguments[1];
         batch++) {
        const VkTimelineSemaphoreSubmitInfo *values =
            kp_vk_chained(batch->pNext, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
        submission.queue->submitted++;
        for (uint32_t i = 0; i < batch->waitSemaphoreCount; i++)
            follow(&submission, batch->pWaitSemaphores[i],
                   values && i < values->waitSemaphoreValueCount && values->pWaitSemaphoreValues
                       ? values->pWaitSemaphoreValues[i]
                       : UINT64_MAX);
        for (uint32_t i = 0; i < batch->commandBufferCount; i++)
            run_with_secondaries(&submission, batch->pCommandBuffers[i]);
        for (uint32_t i = 0; i < batch->signalSemaphoreCount; i++)
            note_signal(
                &submission, VK_OBJECT_TYPE_SEMAPHORE, (uint64_t)batch->pSignalSemaphores[i],
                values && i < values->signalSemaphoreValueCount && values->pSignalSemaphoreValues
                    ? values->pSignalSemaphoreValues[i]
                    : 0);
    }
    note_signal(&submission, VK_OBJECT_TYPE_FENCE, call->arguments[3], 0);
}

void kp_vk_submit_2(struct kp_vk_call *call)
{
    const VkSubmitInfo2 *batches = (const void *)call->arguments[2];
    struct submission submission = begin_submission(call);
    if (!submission.queue)
        return;
    for (const VkSubmitInfo2 *batch = batches; batch != batches + (uint32_t)call->arguments[1];
         batch++) {
        submission.queue->submitted++;
        for (uint32_t i = 0; i < batch->waitSemaphoreInfoCount; i++)
            follow(&submission, batch->pWaitSemaphoreInfos[i].semaphore,
                   batch->pWaitSemaphoreInfos[i].value);
        for (uint32_t i = 0; i < batch->commandBufferInfoCount; i++)
            run_with_secondaries(&submission, batch->pCommandBufferInfos[i].commandBuffer);
        for (uint32_t i = 0; i < batch->signalSemaphoreInfoCount; i++)
            note_signal(&submission, VK_OBJECT_TYPE_SEMAPHORE,
                        (uint64_t)batch->pSignalSemaphoreInfos[i].semaphore,
                        batch->pSignalSemaphoreInfos[i].value);
    }
    note_signal(&submission, VK_OBJECT_TYPE_FENCE, call->arguments[3], 0);
}

/* A graph's nodes must not seem to start before its call. */
void kp_vk_end_submit(struct kp_vk_call *call)
{
    const struct kp_call_record *fields = &call->described.fields;
    const struct kp_vk_queue *queue =
        fields->correlation && fields->object ? use_queue(call) : NULL;
    for (struct kp_vk_recording *each = queue ? queue->oldest : NULL; each; each = each->run.next)
        if (each->run.correlation == fields->correlation)
            each->run.time = call->described.call.start;
}

/* Returns whether the wait shows work to be over. */
static bool end_wait(struct kp_vk_call *call)
{
    call->described.call.result = call->result;
    return call->result == VK_SUCCESS;
}

void kp_vk_await_queue(struct kp_vk_call *call)
{
    struct kp_vk_queue *queue = use_queue(call);
    if (end_wait(call) && queue)
        call->worked = kp_vk_collect(queue, queue->submitted, call->described.call.end);
}

void kp_vk_await_device(struct kp_vk_call *call)
{
    if (call->device->queues && call->described.is_recorded)
        call->described.fields.stream = stream_of(call->device, call->device->queues);
    call->worked = end_wait(call) && kp_vk_collect_all(call->device, call->described.call.end);
}

/* A signal comes after all that was submitted to its queue before it. */
static void see(struct kp_vk_call *call, struct signal signal, bool is_over)
{
    if (!signal.queue)
        return;
    if (call->described.fields.object)
        depend_on(call, signal.event);
    else
        call->described.fields.object = signal.event;
    if (is_over && signal.batch > signal.queue->done)
        call->worked |= kp_vk_collect(signal.queue, signal.batch, call->described.call.end);
}

void kp_vk_await_fences(struct kp_vk_call *call)
{
    const VkFence *fences = (const void *)call->arguments[2];
    uint32_t count = (uint32_t)call->arguments[1];
    bool is_over = end_wait(call), all = (VkBool32)call->arguments[3] || count == 1;
    call->row += !call->arguments[4] || call->result == VK_TIMEOUT;
    for (uint32_t i = 0; i < count; i++)
        if (all || !is_over ||
            call->device->vkGetFenceStatus(call->device->handle, fences[i]) == VK_SUCCESS)
            see(call, signal_of(call, VK_OBJECT_TYPE_FENCE, (uint64_t)fences[i], 0), is_over);
}

void kp_vk_poll_fence(struct kp_vk_call *call)
{
    see(call, signal_of(call, VK_OBJECT_TYPE_FENCE, call->arguments[1], 0), end_wait(call));
}

void kp_vk_await_semaphores(struct kp_vk_call *call)
{
    const VkSemaphoreWaitInfo *info = (const void *)call->arguments[1];
    bool is_over =
        end_wait(call) && (info->semaphoreCount == 1 || !(info->flags & VK_SEMAPHORE_WAIT_ANY_BIT));
    call->row += !call->arguments[2] || call->result == VK_TIMEOUT;
    for (uint32_t i = 0; i < info->semaphoreCount; i++)
        see(call,
            signal_of(call, VK_OBJECT_TYPE_SEMAPHORE, (uint64_t)info->pSemaphores[i],
                      info->pValues[i]),
            is_over);
}

/* As a poll, it has failed while a later value is still to come. */
void kp_vk_poll_semaphore(struct kp_vk_call *call)
{
    if (!end_wait(call))
        return;
    uint64_t value = *(const uint64_t *)call->arguments[2];
    struct signal last = signal_of(call, VK_OBJECT_TYPE_SEMAPHORE, call->arguments[1], UINT64_MAX);
    see(call, signal_of(call, VK_OBJECT_TYPE_SEMAPHORE, call->arguments[1], value), true);
    call->described.fields.object = last.event;
    call->described.call.result = last.value > value;
}

void kp_vk_drop_fence(struct kp_vk_call *call)
{
    kp_remove_object(kp_find_object(kp_vk_key(call, VK_OBJECT_TYPE_FENCE, call->arguments[1])));
}

void kp_vk_drop_semaphore(struct kp_vk_call *call)
{
    kp_remove_object(kp_find_object(kp_vk_key(call, VK_OBJECT_TYPE_SEMAPHORE, call->arguments[1])));
}
