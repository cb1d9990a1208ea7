#pragma once

/* Has Vulkan's loader load the library at this path as a layer. */
void kp_vk_ask_for_layer(const char *library);
