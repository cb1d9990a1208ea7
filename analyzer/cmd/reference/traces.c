#include "analyzer/cmd/reference/traces.h"

#include "analyzer/cmd/calibrate.h"
#include "analyzer/cmd/command.h"
#include "analyzer/cmd/programs/process.h"

#include <sys/stat.h>

const char *kp_make_trace_directory(const char *parent, const char *name, struct kp_pool *pool)
{
    kp_calibrate_if_needed();
    const char *path, *problem = kp_make_directory(&path, parent, name, pool);
    if (problem)
        kp_note("%s", problem);
    return path;
}

const char *kp_largest_trace(const char *directory, struct kp_pool *pool)
{
    const char *largest = NULL;
    off_t size = -1;
    kp_paths paths = kp_traces_in(directory, pool);
    KP_EACH (path, paths) {
        struct stat status;
        if (stat(*path, &status) == 0 && status.st_size > size) {
            size = status.st_size;
            largest = *path;
        }
    }
    return largest;
}
