#include "analyzer/util/files.h"

#include "analyzer/util/text.h"

#include <dirent.h>
#include <unistd.h>

kp_paths kp_traces_in(const char *directory, struct kp_pool *pool)
{
    kp_paths paths = {0};
    DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (kp_has_suffix(entry->d_name, ".kpt"))
            KP_PUSH(paths, kp_format(pool, "%s/%s", directory, entry->d_name));
    if (listing)
        closedir(listing);
    kp_pool_adopt(pool, paths.items);
    return paths;
}

void kp_remove_traces(const char *directory)
{
    KP_SCRATCH(scratch);
    kp_paths paths = kp_traces_in(directory, &scratch);
    KP_EACH (path, paths)
        unlink(*path);
    rmdir(directory);
}
