/* Preloaded, this refuses the large allocations that CUPTI's buffers are. */
#include "tests/standin/standin.h"

#include <stdlib.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
KP_EXPORT void *malloc(size_t size)
{
    return size == 1 << 20 ? NULL : aligned_alloc(_Alignof(max_align_t), size);
}
