#include "analyzer/cmd/reference/traces.h"

#include "analyzer/cmd/calibrate.h"
#include "analyzer/cmd/command.h"
#include "analyzer/cmd/programs/process.h"

const char *kp_make_trace_directory(const char *parent, const char *name, struct kp_pool *pool)
{
    kp_calibrate_if_needed();
    const char *path, *problem = kp_make_directory(&path, parent, name, pool);
    if (problem)
        kp_note("%s", problem);
    return path;
}
