#include "preload/output/trace_file.h"

#include "preload/base/settings.h"
#include "preload/output/job.h"
#include "trace/directories.h"
#include "trace/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HIGH_DESCRIPTOR = 512, /* out of the way of numbers that the program counts on */
    MAX_NAME_ATTEMPTS = 10000,
};

static int open_high(const char *path, int flags)
{
    int descriptor = open(path, flags | O_WRONLY | O_APPEND | O_CLOEXEC, 0666);
    int high = descriptor < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    if (high < 0)
        return descriptor;
    close(descriptor);
    return high;
}

static void add_to_manifest(const char *path)
{
    int manifest = *kp_settings()->manifest ? open_high(kp_settings()->manifest, 0) : -1;
    if (manifest >= 0) {
        kp_descriptor_sink(&manifest, path, strlen(path) + 1);
        close(manifest);
    }
}

int kp_trace_file_create(struct kp_trace_file *file)
{
    const struct kp_settings *settings = kp_settings();
    /* Process ids repeat across hosts. Where names still meet, O_EXCL decides, on NFS too. */
    char place[sizeof settings->host + 32] = "";
    if (kp_rank >= 0)
        snprintf(place, sizeof place, "-%s-rank%ld", settings->host, kp_rank);
    for (int attempt = 1; attempt <= MAX_NAME_ATTEMPTS; attempt++) {
        char suffix[16] = "";
        if (attempt > 1)
            snprintf(suffix, sizeof suffix, "-%d", attempt);
        if (snprintf(file->path, sizeof file->path, "%s/kprobe-%s%s-%d%s.kpt", settings->directory,
                     settings->program, place, getpid(), suffix) >= (int)sizeof file->path)
            return ENAMETOOLONG;
        if (attempt == 1)
            kp_make_parents(file->path);
        file->descriptor = open_high(file->path, O_CREAT | O_EXCL);
        if (file->descriptor >= 0 || errno != EEXIST)
            break;
    }
    struct stat status;
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return errno;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    add_to_manifest(file->path);
    return 0;
}

static bool is_ours(const struct kp_trace_file *file)
{
    struct stat status;
    return fstat(file->descriptor, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode && status.st_nlink > 0;
}

/* A program that closes every descriptor may have reused our number for a file of its own. */
static int reopen_if_closed(struct kp_trace_file *file)
{
    if (is_ours(file))
        return 0;
    file->descriptor = open_high(file->path, 0);
    if (file->descriptor < 0)
        return errno;
    if (is_ours(file))
        return 0;
    close(file->descriptor);
    return ESTALE;
}

int kp_trace_file_append(struct kp_trace_file *file, const void *data, size_t size)
{
    int error = reopen_if_closed(file);
    if (!error)
        error = kp_descriptor_sink(&file->descriptor, data, size);
    if (!error) {
        file->earlier_size = file->size;
        file->size += (off_t)size;
    }
    return error;
}

int kp_trace_file_trim(struct kp_trace_file *file)
{
    int error = reopen_if_closed(file);
    return error || ftruncate(file->descriptor, file->size) == 0 ? error : errno;
}

int kp_trace_file_take_back(struct kp_trace_file *file)
{
    file->size = file->earlier_size;
    return kp_trace_file_trim(file);
}

const char *kp_trace_file_short_path(const struct kp_trace_file *file)
{
    return file->path + kp_settings()->start_directory_size;
}
