/* Where files of the moment go. */
#pragma once

#include <stdlib.h>

static inline const char *kp_temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory == '/' ? directory : "/tmp";
}
