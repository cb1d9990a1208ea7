#include "preload/vulkan/recordings.h"

#include "preload/output/journal.h"
#include "preload/vulkan/handlers.h"
#include "preload/vulkan/queues.h"
#include "preload/vulkan/resources.h"
#include "preload/vulkan/timing.h"

#include <stdlib.h>
#include <string.h>

struct pool {
    struct kp_vk_recording *first;
    uint32_t family;
    bool is_protected;
};

/* Makes room for one more, and says whether it could. */
#define MAKE_ROOM(array) make_room((void **)&(array).items, (array).count, sizeof(*(array).items))

static bool make_room(void **items, size_t count, size_t size)
{
    void *longer = count & (count - 1) ? *items : reallocarray(*items, 2 * count + 1, size);
    *items = longer ? longer : *items;
    return longer;
}

struct kp_vk_recording *kp_vk_recording_of(const struct kp_vk_call *call, uint64_t handle)
{
    return kp_find_object(kp_vk_key(call, VK_OBJECT_TYPE_COMMAND_BUFFER, handle));
}

static struct kp_vk_recording *target_of(const struct kp_vk_call *call)
{
    return kp_vk_recording_of(call, call->arguments[0]);
}

void kp_vk_release_recording(struct kp_vk_recording *recording)
{
    kp_vk_end_run(recording, true);
    kp_vk_return_stamps(recording);
    free(recording->work.items);
    free(recording->secondaries.items);
    memset(&recording->usage, 0, sizeof *recording - offsetof(struct kp_vk_recording, usage));
}

static void drop(struct kp_vk_recording *recording)
{
    if (!recording)
        return;
    kp_vk_release_recording(recording);
    if ((*recording->link = recording->next))
        recording->next->link = recording->link;
    kp_remove_object(recording);
}

void kp_vk_add_pool(struct kp_vk_call *call)
{
    const VkCommandPoolCreateInfo *info = (const void *)call->arguments[1];
    if (call->result != VK_SUCCESS)
        return;
    struct pool *pool = kp_enter_object(
        kp_vk_key(call, VK_OBJECT_TYPE_COMMAND_POOL, *(const uint64_t *)call->arguments[3]),
        sizeof *pool);
    if (pool) {
        pool->family = info->queueFamilyIndex;
        pool->is_protected = info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT;
    }
}

void kp_vk_drop_pool(struct kp_vk_call *call)
{
    struct pool *pool =
        kp_find_object(kp_vk_key(call, VK_OBJECT_TYPE_COMMAND_POOL, call->arguments[1]));
    while (pool && pool->first)
        drop(pool->first);
    kp_remove_object(pool);
}

void kp_vk_add_recordings(struct kp_vk_call *call)
{
    const VkCommandBufferAllocateInfo *info = (const void *)call->arguments[1];
    const VkCommandBuffer *handles = (const void *)call->arguments[2];
    struct pool *pool =
        kp_find_object(kp_vk_key(call, VK_OBJECT_TYPE_COMMAND_POOL, (uint64_t)info->commandPool));
    for (uint32_t i = 0; pool && call->result == VK_SUCCESS && i < info->commandBufferCount; i++) {
        drop(kp_vk_recording_of(call, (uint64_t)handles[i]));
        struct kp_vk_recording *recording =
            kp_enter_object(kp_vk_key(call, VK_OBJECT_TYPE_COMMAND_BUFFER, (uint64_t)handles[i]),
                            sizeof *recording);
        if (!recording)
            continue;
        *recording = (struct kp_vk_recording){call->device, handles[i],   pool->first,
                                              &pool->first, pool->family, pool->is_protected};
        if (pool->first)
            pool->first->link = &recording->next;
        pool->first = recording;
    }
}

void kp_vk_drop_recordings(struct kp_vk_call *call)
{
    const uint64_t *handles = (const void *)call->arguments[3];
    for (uint32_t i = 0; i < (uint32_t)call->arguments[2]; i++)
        drop(kp_vk_recording_of(call, handles[i]));
}

void kp_vk_begin_recording(struct kp_vk_call *call)
{
    struct kp_vk_recording *recording = target_of(call);
    if (!recording)
        return;
    call->worked = recording->run.queue;
    kp_vk_release_recording(recording);
    recording->usage = ((const VkCommandBufferBeginInfo *)call->arguments[1])->flags;
}

void kp_vk_bind_pipeline(struct kp_vk_call *call)
{
    struct kp_vk_recording *recording =
        (VkPipelineBindPoint)call->arguments[1] == VK_PIPELINE_BIND_POINT_COMPUTE ? target_of(call)
                                                                                  : NULL;
    if (recording)
        recording->pipeline = call->arguments[2];
}

void kp_vk_bar(struct kp_vk_call *call)
{
    struct kp_vk_recording *recording = target_of(call);
    if (recording)
        recording->ends_in_stamp = false;
}

void kp_vk_draw(struct kp_vk_call *call)
{
    struct kp_vk_recording *recording = target_of(call);
    if (recording)
        recording->draws = true, recording->ends_in_stamp = false;
}

void kp_vk_execute(struct kp_vk_call *call)
{
    struct kp_vk_recording *recording = target_of(call);
    const VkCommandBuffer *handles = (const void *)call->arguments[2];
    kp_vk_bar(call);
    for (uint32_t i = 0; recording && i < (uint32_t)call->arguments[1]; i++)
        if (MAKE_ROOM(recording->secondaries)) // NOLINT(bugprone-sizeof-expression): of handles
            recording->secondaries.items[recording->secondaries.count++] = handles[i];
}

void kp_vk_open_label(struct kp_vk_call *call)
{
    struct kp_vk_recording *recording = target_of(call);
    const char *name = ((const VkDebugUtilsLabelEXT *)call->arguments[1])->pLabelName;
    if (recording && recording->depth++ < KP_VK_LABEL_DEPTH)
        recording->labels[recording->depth - 1] =
            call->described.is_recorded && name && *name ? kp_journal_string(name) : 0;
}

/* The label may have been opened in another command buffer. */
void kp_vk_close_label(struct kp_vk_call *call)
{
    struct kp_vk_recording *recording = target_of(call);
    if (recording && recording->depth)
        recording->depth--;
}

/* One that may be submitted again must carry its timestamps into later windows. */
static bool wants_stamps(const struct kp_vk_call *call, const struct kp_vk_recording *recording)
{
    return call->described.is_timed ||
           (call->device->resubmits && kp_vk_may_time_later() &&
            !(recording->usage & VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT));
}

static void begin_work(struct kp_vk_call *call, struct kp_operation_record operation)
{
    struct kp_vk_recording *recording = call->described.is_recorded ? target_of(call) : NULL;
    struct kp_call_record *fields = &call->described.fields;
    fields->object = operation.shape;
    fields->bytes = operation.bytes;
    fields->flags = operation.flags;
    if (!recording)
        return;
    recording->has_work = true;
    fields->stream = kp_vk_likely_stream(call->device, recording->family);
    if (!wants_stamps(call, recording) || !MAKE_ROOM(recording->work) ||
        !kp_vk_stamp_before(recording)) {
        recording->ends_in_stamp = false;
        return;
    }
    fields->correlation = operation.correlation =
        call->described.is_timed ? kp_next_correlation() : 0;
    recording->work.items[recording->work.count++] =
        (struct kp_vk_work){operation, {recording->stamp_count - 1, recording->stamp_count}};
    call->stamped = recording;
    call->worked = true;
}

void kp_vk_end_work(struct kp_vk_call *call)
{
    if (call->stamped)
        kp_vk_stamp_after(call->stamped);
    call->worked = call->stamped;
}

static uint32_t shape_of(const struct kp_vk_call *call, const uint32_t grid[3])
{
    const struct kp_vk_recording *recording = target_of(call);
    struct kp_vk_pipeline unknown = {"shader", true}, *pipeline = NULL;
    if (recording)
        pipeline = kp_find_object(kp_vk_key(call, VK_OBJECT_TYPE_PIPELINE, recording->pipeline));
    pipeline = pipeline ? pipeline : &unknown;
    uint32_t depth = recording && pipeline->is_nameless ? recording->depth : 0;
    uint32_t label =
        depth ? recording->labels[(depth < KP_VK_LABEL_DEPTH ? depth : KP_VK_LABEL_DEPTH) - 1] : 0;
    if (label)
        return kp_define_shape(label, grid, pipeline->block);
    if (!pipeline->name_id)
        pipeline->name_id = kp_journal_string(pipeline->name);
    if (!pipeline->shape || memcmp(pipeline->grid, grid, sizeof pipeline->grid) != 0) {
        memcpy(pipeline->grid, grid, sizeof pipeline->grid);
        pipeline->shape = kp_define_shape(pipeline->name_id, grid, pipeline->block);
    }
    return pipeline->shape;
}

static void dispatch(struct kp_vk_call *call, const uint64_t *sizes)
{
    const uint32_t grid[3] = {(uint32_t)sizes[0], (uint32_t)sizes[1], (uint32_t)sizes[2]};
    if (call->described.is_recorded)
        begin_work(call, (struct kp_operation_record){.kind = KP_OPERATION_KERNEL,
                                                      .shape = shape_of(call, grid)});
}

void kp_vk_dispatch(struct kp_vk_call *call)
{
    dispatch(call, call->arguments + 1);
}

void kp_vk_dispatch_from_base(struct kp_vk_call *call)
{
    dispatch(call, call->arguments + 4);
}

/* Its grid is in device memory. */
void kp_vk_dispatch_indirectly(struct kp_vk_call *call)
{
    dispatch(call, (const uint64_t[3]){0});
}

static struct kp_vk_buffer buffer_of(const struct kp_vk_call *call, uint64_t handle)
{
    const struct kp_vk_buffer *buffer =
        kp_find_object(kp_vk_key(call, VK_OBJECT_TYPE_BUFFER, handle));
    return buffer ? *buffer : (struct kp_vk_buffer){0};
}

static void copy(struct kp_vk_call *call, bool from_host, bool to_host, uint64_t bytes)
{
    unsigned flags = from_host == to_host ? 0 : KP_PINNED | (to_host ? KP_TO_HOST : KP_FROM_HOST);
    begin_work(call, (struct kp_operation_record){
                         .kind = KP_OPERATION_COPY, .flags = (uint16_t)flags, .bytes = bytes});
}

void kp_vk_copy(struct kp_vk_call *call)
{
    const VkBufferCopy *regions = (const void *)call->arguments[4];
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < (uint32_t)call->arguments[3]; i++)
        bytes += regions[i].size;
    copy(call, buffer_of(call, call->arguments[1]).is_hosts,
         buffer_of(call, call->arguments[2]).is_hosts, bytes);
}

void kp_vk_copy_2(struct kp_vk_call *call)
{
    const VkCopyBufferInfo2 *info = (const void *)call->arguments[1];
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < info->regionCount; i++)
        bytes += info->pRegions[i].size;
    copy(call, buffer_of(call, (uint64_t)info->srcBuffer).is_hosts,
         buffer_of(call, (uint64_t)info->dstBuffer).is_hosts, bytes);
}

/* Its size would take the image's format. */
void kp_vk_copy_image(struct kp_vk_call *call)
{
    copy(call, false, false, 0);
}

void kp_vk_update(struct kp_vk_call *call)
{
    copy(call, true, false, call->arguments[3]);
}

void kp_vk_fill(struct kp_vk_call *call)
{
    uint64_t offset = call->arguments[2], bytes = call->arguments[3];
    uint64_t size = buffer_of(call, call->arguments[1]).size;
    if (bytes == VK_WHOLE_SIZE)
        bytes = size > offset ? (size - offset) & ~(uint64_t)3 : 0;
    begin_work(call, (struct kp_operation_record){.kind = KP_OPERATION_MEMSET, .bytes = bytes});
}
