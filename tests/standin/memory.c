/* Preloaded, this refuses memory of the sizes that CUPTI's buffers have. */
#include "tests/standin/standin.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
KP_EXPORT void *malloc(size_t size)
{
    return size == 20 << 10 ? NULL : aligned_alloc(_Alignof(max_align_t), size);
}

KP_EXPORT void *mmap64(void *address, size_t size, int protection, int flags, int file,
                       off64_t offset)
{
    if (size == 6 << 20)
        return MAP_FAILED;
    return (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
