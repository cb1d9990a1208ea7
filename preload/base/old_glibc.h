/* What the headers of glibc 2.28 lack. The build includes this in every file where it is needed. */
#pragma once
#ifndef __ASSEMBLER__

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 30)
static inline pid_t gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}
#endif

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* an older kernel refuses it, and the pages come one by one */
#endif

#endif
