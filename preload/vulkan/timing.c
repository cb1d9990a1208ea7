#include "preload/vulkan/timing.h"

#include "preload/core/level.h"
#include "preload/output/journal.h"

#include <stdlib.h>

enum {
    POOL_SIZE = 32,      /* queries; each use resets them all */
    MOST_POOLS = 1 << 13 /* of a device */
};

struct kp_vk_stamps {
    struct kp_vk_stamps *next;
    VkQueryPool pool;
};

bool kp_vk_may_time_later(void)
{
    return kp_mode != KP_MODE_HOST;
}

static unsigned bits_of(const struct kp_vk_recording *recording)
{
    return recording->family < KP_VK_FAMILIES && !recording->is_protected
               ? recording->device->timestamp_bits[recording->family]
               : 0;
}

static bool take_pool(struct kp_vk_recording *recording)
{
    const VkQueryPoolCreateInfo info = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                        .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                        .queryCount = POOL_SIZE};
    struct kp_vk_device *device = recording->device;
    struct kp_vk_stamps *stamps = device->spare_stamps;
    if (stamps) {
        device->spare_stamps = stamps->next;
    } else {
        stamps = device->stamp_pools < MOST_POOLS ? malloc(sizeof *stamps) : NULL;
        if (!stamps || device->vkCreateQueryPool(device->handle, &info, NULL, &stamps->pool)) {
            free(stamps);
            return false;
        }
        device->stamp_pools++;
    }
    stamps->next = recording->stamps;
    recording->stamps = stamps;
    device->vkCmdResetQueryPool(recording->handle, stamps->pool, 0, POOL_SIZE);
    return true;
}

static void stamp(struct kp_vk_recording *recording)
{
    recording->device->vkCmdWriteTimestamp(recording->handle, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                           recording->stamps->pool,
                                           recording->stamp_count++ % POOL_SIZE);
}

/* A command's two lie in one pool, so that no reset falls between them. */
bool kp_vk_stamp_before(struct kp_vk_recording *recording)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!bits_of(recording)) {
        if (!atomic_flag_test_and_set(&warned))
            kp_warn("no-device-times",
                    recording->device->vkGetCalibratedTimestampsEXT
                        ? "work on one of %s's queues has no device times: kprobe needs a compute "
                          "queue with timestamps"
                        : "no device times: the Vulkan driver of %s lacks "
                          "VK_EXT_calibrated_timestamps; a newer one may have it",
                    recording->device->name);
        return false;
    }
    if (recording->ends_in_stamp && recording->stamp_count % POOL_SIZE)
        return true;
    if (recording->stamp_count % POOL_SIZE == POOL_SIZE - 1)
        stamp(recording);
    if (recording->stamp_count % POOL_SIZE == 0 && !take_pool(recording))
        return false;
    stamp(recording);
    return true;
}

void kp_vk_stamp_after(struct kp_vk_recording *recording)
{
    stamp(recording);
    recording->ends_in_stamp = true;
}

void kp_vk_return_stamps(struct kp_vk_recording *recording)
{
    for (struct kp_vk_stamps *stamps; (stamps = recording->stamps);) {
        recording->stamps = stamps->next;
        stamps->next = recording->device->spare_stamps;
        recording->device->spare_stamps = stamps;
    }
}

void kp_vk_destroy_stamps(struct kp_vk_device *device)
{
    for (struct kp_vk_stamps *stamps; (stamps = device->spare_stamps); free(stamps)) {
        device->spare_stamps = stamps->next;
        device->vkDestroyQueryPool(device->handle, stamps->pool, NULL);
    }
}

/* A driver's reading of the host's clock need not be of the one that a sandbox shows us. */
static bool read_clock(void *context, uint64_t *ticks)
{
    const struct kp_vk_device *device = context;
    const VkCalibratedTimestampInfoEXT info = {VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT,
                                               .timeDomain = VK_TIME_DOMAIN_DEVICE_EXT};
    return device->vkGetCalibratedTimestampsEXT(device->handle, 1, &info, ticks, &(uint64_t){0}) ==
           VK_SUCCESS;
}

static void refresh_clock(const struct kp_vk_recording *recording)
{
    kp_refresh_gpu_clock(&recording->device->clock, bits_of(recording), read_clock,
                         recording->device);
}

void kp_vk_begin_run(struct kp_vk_recording *recording, struct kp_vk_run run)
{
    refresh_clock(recording);
    recording->run = run;
    recording->run.time = kp_now();
    *(run.queue->oldest ? &run.queue->newest->run.next : &run.queue->oldest) = recording;
    run.queue->newest = recording;
}

static bool read_stamps(const struct kp_vk_recording *recording, uint64_t *ticks)
{
    const struct kp_vk_device *device = recording->device;
    uint32_t end = recording->stamp_count;
    for (const struct kp_vk_stamps *stamps = recording->stamps; stamps; stamps = stamps->next) {
        uint32_t count = (end - 1) % POOL_SIZE + 1;
        end -= count;
        if (device->vkGetQueryPoolResults(device->handle, stamps->pool, 0, count,
                                          count * sizeof *ticks, ticks + end, sizeof *ticks,
                                          VK_QUERY_RESULT_64_BIT))
            return false;
    }
    return true;
}

static void record_run(const struct kp_vk_recording *recording)
{
    const struct kp_vk_run *run = &recording->run;
    struct kp_time_bounds bounds = {run->time, run->batch <= run->queue->done && run->queue->done_at
                                                   ? run->queue->done_at
                                                   : kp_now()};
    uint64_t *ticks = calloc(recording->stamp_count, sizeof *ticks);
    bool has_times = ticks && read_stamps(recording, ticks);
    refresh_clock(recording);
    for (size_t i = 0; has_times && i < recording->work.count; i++) {
        const struct kp_vk_work *work = &recording->work.items[i];
        struct kp_operation_record operation = work->operation;
        operation.device = recording->device->ordinal;
        operation.queue = run->queue->stream;
        operation.flags |= run->is_repeat ? KP_IN_GRAPH : 0;
        *(run->is_repeat ? &operation.correlation : &operation.release) = run->correlation;
        kp_place_operation(&operation, &recording->device->clock, bits_of(recording),
                           (const uint64_t[]){ticks[work->stamps[0]], ticks[work->stamps[1]]},
                           bounds);
        if (operation.correlation)
            kp_journal_add(KP_RECORD_OPERATION, &operation, 1);
    }
    free(ticks);
}

void kp_vk_end_run(struct kp_vk_recording *recording, bool is_over)
{
    struct kp_vk_queue *queue = recording->run.queue;
    if (!queue)
        return;
    if (is_over && kp_session_state == KP_RECORDING)
        record_run(recording);
    struct kp_vk_recording *before = NULL, **link = &queue->oldest;
    while (*link != recording)
        before = *link, link = &before->run.next;
    if (!(*link = recording->run.next))
        queue->newest = before;
    recording->run = (struct kp_vk_run){0};
}

bool kp_vk_collect(struct kp_vk_queue *queue, uint64_t batch, uint64_t time)
{
    queue->done = batch;
    queue->done_at = time;
    bool any = false;
    for (; queue->oldest && queue->oldest->run.batch <= queue->done; any = true)
        kp_vk_end_run(queue->oldest, true);
    return any;
}

bool kp_vk_collect_all(struct kp_vk_device *device, uint64_t time)
{
    bool any = false;
    for (struct kp_vk_queue *queue = device->queues; queue; queue = queue->next)
        any |= kp_vk_collect(queue, queue->submitted, time);
    return any;
}
