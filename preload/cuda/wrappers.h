/* Two wrappers per driver call. The exported one serves programs that link to the driver, and
 * forwards to whatever follows us in the search order, which may be another preload. The private
 * one is what look-ups return, and forwards to the driver itself: were they one function, a second
 * preload that looks the driver up would be handed a wrapper that leads back to it. */
#pragma once

#include "preload/cuda/calls.h"

extern kp_entry *const kp_private_wrappers[];
