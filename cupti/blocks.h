/* CUDA's part in a block that the Python module records; see struct kp_backend.
 *
 * Under the preload it only lets the device fall idle, so that the block has its own work and no
 * other. Without, CUPTI is attached for the block, and its callbacks record the calls. */
#pragma once

#include "preload/core/backend.h"

enum kp_block_step kp_cupti_begin_block(uint64_t patience, char *problem);
enum kp_block_step kp_cupti_end_block(uint64_t patience, bool is_last_try, char *problem);

/* Starting the driver ourselves would fix the visible devices, and spoil later forks. So if the
 * program has not done so by a block's beginning, the driver is told to call the second of these.
 */
extern atomic_bool kp_late_awaits_driver;
void kp_late_attach(void);
