#include "preload/base/own_files.h"

#include <linux/close_range.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

bool kp_is_filtered(void)
{
    return prctl(PR_GET_SECCOMP) > 0;
}

/* From Linux 5.9 libc and Python make this call themselves, so filters have to survive it. */
static bool may_call_close_range(void)
{
    struct utsname system;
    return !kp_is_filtered() || (uname(&system) == 0 && strverscmp(system.release, "5.9") >= 0);
}

bool kp_take_own_files(void)
{
    return may_call_close_range() && syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) == 0;
}
