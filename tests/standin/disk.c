/* Preloaded ahead of kprobe, this is a bad disk under the trace. With STANDIN_DISK_BYTES it is full
 * after that many bytes. Without, it takes nothing until the program ends. */
#include "tests/standin/standin.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TRACE_DESCRIPTOR = 512
};

static atomic_bool ending;

__attribute__((destructor)) static void end(void)
{
    ending = true;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
KP_EXPORT ssize_t write(int descriptor, const void *data, size_t size)
{
    const char *capacity = getenv("STANDIN_DISK_BYTES");
    if (descriptor >= TRACE_DESCRIPTOR && capacity) {
        size_t room = strtoul(capacity, NULL, 10) - (size_t)lseek(descriptor, 0, SEEK_END);
        size = size < room ? size : room;
        if (!size) {
            errno = ENOSPC;
            return -1;
        }
    }
    while (descriptor >= TRACE_DESCRIPTOR && !capacity && !ending)
        usleep(1000);
    return syscall(SYS_write, descriptor, data, size);
}
