#include "analyzer/util/files.h"

#include "analyzer/util/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int kp_directory_error(const char *path)
{
    KP_SCRATCH(scratch);
    char *directory = kp_format(&scratch, "%s/.", path);
    while (access(directory, F_OK) != 0 && errno == ENOENT && strcmp(directory, ".") != 0)
        directory = kp_format(&scratch, "%s", dirname(directory));
    return access(directory, W_OK | X_OK) == 0 ? 0 : errno;
}

kp_paths kp_traces_in(const char *directory, struct kp_pool *pool)
{
    kp_paths paths = {0};
    DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (kp_has_suffix(entry->d_name, ".kpt"))
            KP_PUSH_IN(pool, paths, kp_format(pool, "%s/%s", directory, entry->d_name));
    if (listing)
        closedir(listing);
    return paths;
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

void kp_remove_traces(const char *directory)
{
    KP_SCRATCH(scratch);
    kp_paths paths = kp_traces_in(directory, &scratch);
    KP_EACH (path, paths)
        unlink(*path);
    rmdir(directory);
}

int kp_open_nameless_file(void)
{
    int descriptor = open(kp_temporary_directory(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    return descriptor >= 0 ? descriptor : memfd_create("kprobe", MFD_CLOEXEC);
}

FILE *kp_open_spool(void)
{
    int descriptor = kp_open_nameless_file();
    return descriptor < 0 ? NULL : fdopen(descriptor, "w+");
}
