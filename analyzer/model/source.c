#include "analyzer/model/source.h"

#include "analyzer/util/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LARGEST_SOURCE_BYTES = 4 << 20
};

bool kp_is_c_source(const char *file)
{
    static const char *const suffixes[] = {".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh",
                                           ".h", ".hh", ".hpp", ".hxx", ".inl"};
    for (size_t i = 0; i < KP_COUNT(suffixes); i++)
        if (kp_has_suffix(file, suffixes[i]))
            return true;
    return false;
}

bool kp_is_system_source(const char *file)
{
    static const char *const system[] = {"^/usr/include/",
                                         "^/usr/lib/",
                                         "^/usr/local/cuda",
                                         "/include/c++/",
                                         "/include/cccl/",
                                         "/include/cub/",
                                         "/include/thrust/",
                                         "/thrust/detail/",
                                         "/thrust/system/",
                                         "/cub/device/",
                                         "/include/RAJA/",
                                         "/include/camp/",
                                         "/Eigen/src/",
                                         "/libcudacxx/",
                                         "/include/crt/",
                                         "/CL/",
                                         "/include/cuda_runtime",
                                         "tmpxft_",
                                         ".cudafe1.stub.c",
                                         "-packages/",
                                         NULL};
    return kp_contains_any(file, system);
}

/* A trace may come from anyone, and an age alone would let it quote any old file in a report. */
static bool is_native_source(const char *file)
{
    return *file == '/' && (kp_is_c_source(file) || kp_has_suffix(file, ".f90") ||
                            kp_has_suffix(file, ".F90") || kp_has_suffix(file, ".rs"));
}

static const struct kp_module *module_built_from(const struct kp_timeline *timeline,
                                                 const char *file)
{
    KP_EACH (frame, timeline->frames)
        for (uint32_t i = 0; frame->module && i < frame->position_count; i++)
            if (timeline->positions.items[frame->first_position + i].file == file)
                return &timeline->modules.items[kp_module_at(timeline, frame, i)];
    return NULL;
}

static bool is_unchanged(const struct stat *status, const struct kp_source *source,
                         const struct kp_module *module)
{
    uint64_t seconds = (uint64_t)status->st_mtim.tv_sec;
    if (!S_ISREG(status->st_mode) || status->st_size > LARGEST_SOURCE_BYTES)
        return false;
    return source ? (uint64_t)status->st_size == source->size &&
                        seconds * 1000000000 + (uint64_t)status->st_mtim.tv_nsec == source->modified
                  : seconds <= module->modified;
}

static char *read_text(const struct kp_timeline *timeline, const char *file, struct kp_pool *pool)
{
    const struct kp_source *source = NULL;
    KP_EACH (known, timeline->sources)
        if (known->file == file && !source)
            source = known;
    const struct kp_module *module =
        !source && is_native_source(file) ? module_built_from(timeline, file) : NULL;
    const char *path = source ? source->path : file;
    struct stat status;
    /* Merely opening a device can have effects, so look first. */
    if ((!source && !module) || stat(path, &status) != 0 || !is_unchanged(&status, source, module))
        return NULL;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return NULL;
    char *text = NULL;
    if (fstat(descriptor, &status) == 0 && is_unchanged(&status, source, module)) {
        size_t size = (size_t)status.st_size;
        text = KP_NEW(pool, char, size + 1);
        if (read(descriptor, text, size) != status.st_size || strlen(text) != size)
            text = NULL;
    }
    close(descriptor);
    return text;
}

kp_source_lines kp_read_source(const struct kp_timeline *timeline, const char *file,
                               struct kp_pool *pool)
{
    kp_source_lines lines = {0};
    KP_EACH (known, timeline->cell_lines) {
        while (known->file == file && lines.count < known->line)
            KP_PUSH_IN(pool, lines, "...");
        if (known->file == file && lines.count)
            lines.items[known->line - 1] = known->text;
    }
    if (lines.count)
        return lines;
    for (char *at = file ? read_text(timeline, file, pool) : NULL; at && *at;) {
        KP_PUSH_IN(pool, lines, at);
        char *end = at + strcspn(at, "\r\n");
        at = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != 0);
        *end = 0;
    }
    return lines;
}
