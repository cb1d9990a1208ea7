/* Device times, from timestamps that go into the program's command buffers.
 *
 * Each is written when all work before it has ended. So commands with no barrier between them share
 * their group's time among them. Timestamps are read on the program's own threads, and only once it
 * has shown that their work is over; nothing here waits.
 */
#pragma once

#include "preload/vulkan/recordings.h"

/* Whether a timed window may yet come. */
bool kp_vk_may_time_later(void);

/* Returns false if the command cannot be timed; otherwise the second must follow it. */
bool kp_vk_stamp_before(struct kp_vk_recording *recording);
void kp_vk_stamp_after(struct kp_vk_recording *recording);
void kp_vk_return_stamps(struct kp_vk_recording *recording);

void kp_vk_begin_run(struct kp_vk_recording *recording, struct kp_vk_run run);

/* Takes the recording's run, if it has one, off its queue; with its times, if it `is_over`. */
void kp_vk_end_run(struct kp_vk_recording *recording, bool is_over);

/* Ends the runs up to this batch, which a wait showed to be over at `time`, or 0 if that is not
 * known. Returns whether there were any. */
bool kp_vk_collect(struct kp_vk_queue *queue, uint64_t batch, uint64_t time);

/* The device must be idle. */
bool kp_vk_collect_all(struct kp_vk_device *device, uint64_t time);

/* All must have been returned. */
void kp_vk_destroy_stamps(struct kp_vk_device *device);
