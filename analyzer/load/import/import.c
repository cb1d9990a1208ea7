#include "analyzer/load/import/import.h"

#include "analyzer/load/import/nsight.h"
#include "analyzer/load/import/pytorch.h"
#include "analyzer/util/text.h"

#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

enum format {
    UNKNOWN,
    JSON,
    UTF16,
    SQLITE,
    OTHER_GZIP,
    NSIGHT_REPORT
};

struct source {
    const char *file;
    uint32_t process; /* KP_NONE if the path names none */
    enum format format;
};

/* Looking into a pipe would take its first bytes from the .kpt reader. */
static bool is_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static enum format format_of(const char *path)
{
    gzFile file = is_regular(path) ? gzopen(path, "rbe") : NULL;
    if (!file)
        return UNKNOWN;
    char start[1024] = "";
    gzread(file, start, sizeof start - 1);
    bool compressed = !gzdirect(file);
    gzclose(file);

    if (!compressed && strcmp(start, "SQLite format 3") == 0)
        return SQLITE;
    if (kp_has_prefix(start, "NVIDIA Tegra Profiler Report") || kp_has_suffix(path, ".nsys-rep") ||
        kp_has_suffix(path, ".qdrep"))
        return NSIGHT_REPORT;
    if (kp_has_prefix(start, "\xff\xfe") || kp_has_prefix(start, "\xfe\xff"))
        return UTF16;
    if (*start ? strchr("{[ \t\r\n\xef", *start) != NULL : compressed)
        return JSON;
    return compressed ? OTHER_GZIP : UNKNOWN;
}

static struct source source_of(const char *path, struct kp_pool *pool)
{
    const char *mark = strrchr(path, '#');
    size_t digits = mark ? strspn(mark + 1, "0123456789") : 0;
    if (digits && digits <= 9 && !mark[1 + digits] && !is_regular(path)) {
        const char *file = kp_format(pool, "%.*s", (int)(mark - path), path);
        if (format_of(file) == SQLITE)
            return (struct source){file, (uint32_t)strtoul(mark + 1, NULL, 10), SQLITE};
    }
    return (struct source){path, KP_NONE, format_of(path)};
}

bool kp_is_foreign(const char *path)
{
    KP_SCRATCH(scratch);
    return source_of(path, &scratch).format != UNKNOWN;
}

const char *kp_file_of(const char *path, struct kp_pool *pool)
{
    return source_of(path, pool).file;
}

kp_process_ids kp_foreign_processes(const char *path, struct kp_pool *pool)
{
    return format_of(path) == SQLITE ? kp_nsight_processes(path, pool) : (kp_process_ids){0};
}

static const char *say_how_to_export(const char *path, struct kp_pool *pool)
{
    const char *suffix = strrchr(basename(path), '.');
    int stem = (int)(suffix ? (size_t)(suffix - path) : strlen(path));
    return kp_format(pool,
                     "only nsys reads its own reports; run `nsys export --type sqlite --output %s "
                     "%s` and give kprobe the result",
                     kp_shell_word(pool, kp_format(pool, "%.*s.sqlite", stem, path)),
                     kp_shell_word(pool, kp_format(pool, "%s%s", *path == '-' ? "./" : "", path)));
}

const char *kp_import(struct kp_timeline *timeline)
{
    struct source source = source_of(timeline->path, &timeline->pool);
    if (source.format == NSIGHT_REPORT)
        return say_how_to_export(source.file, &timeline->pool);
    if (source.format == OTHER_GZIP)
        return "only JSON can be read while gzipped; unpack this with gunzip";
    if (source.format == UTF16)
        return "the text is UTF-16; convert it with `iconv -f utf-16 -t utf-8`";

    KP_CLEANUP(kp_builder_deinit) struct kp_builder builder = {.timeline = timeline};
    if (source.format == SQLITE)
        kp_read_nsight(&builder, source.file, source.process);
    else
        kp_read_pytorch(&builder, source.file);
    if (!builder.problem)
        kp_finish_import(&builder);
    return builder.problem;
}
