#include "analyzer/load/import/unread.h"

#include "analyzer/load/input/kinds.h"
#include "analyzer/util/text.h"

#include <string.h>

static const char nvprof[] =
    "this is nvprof's output, which kprobe does not read; record the program with `kprobe run`, or "
    "with `nsys profile` and then `nsys export --type sqlite`";
static const char rocprof[] =
    "this is a ROCm profiler's output (rocprof or rpd), which kprobe does not read; of an AMD GPU "
    "it takes the PyTorch profiler's JSON, or records OpenCL and Vulkan with `kprobe run`";
static const char xplane[] =
    "this is an XPlane profile, from JAX or TensorFlow, which kprobe does not read; record the "
    "program with `kprobe run`, with that profiler turned off";
static const char compute[] =
    "this is an Nsight Compute report, which has no timeline; record the program with `kprobe run`";
static const char perfetto[] =
    "this is a Perfetto trace, which kprobe writes but does not read; give it the trace that this "
    "was made from, or record the program with `kprobe run`";
static const char stream[] =
    "this is a raw stream that nsys did not finish; make a report of it with Nsight Systems' "
    "QdstrmImporter, and of that an export with `nsys export --type sqlite`";

/* Marks are as kp_contains_any takes them. */
static const struct {
    const char *ending;
    const char *const *marks;
    const char *message;
} files[] = {
    {".xplane.pb", NULL, xplane},
    {".ncu-rep", KP_PARTS("=NVR"), compute},
    {".pftrace", NULL, perfetto},
    {".qdstrm", NULL, stream},
    {NULL, KP_PARTS("NVPROF is profiling"), nvprof},
    {NULL,
     KP_PARTS("\"rocprofiler-sdk-tool\"", "CPU HIP API\"", "CPU HSA API\"",
              "^\"Index\",\"KernelName\"", "^Index,KernelName", "^\"Kind\",\"Agent_Id\"",
              "^\"Domain\",\"Function\""),
     rocprof},
    {NULL, KP_PARTS("\"/host:CPU\"", "\"name\":\"/device:", "\"name\": \"/device:"), xplane},
};

static const struct {
    const char *table; /* a pattern for GLOB */
    const char *message;
} databases[] = {
    {"CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL", nvprof},
    {"StringTable", nvprof},
    {"rocpd_*", rocprof},
    {"H[IS][PA]", rocprof},
};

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

/* A protobuf message, whose first field is a plane with the name of a host or a device. */
static bool is_xplane(const char *head, size_t size)
{
    size = KP_MIN(size, 32);
    return *head == '\n' && (memmem(head, size, "/host:", 6) || memmem(head, size, "/device:", 8));
}

const char *kp_unread_file(const char *path, const char *head, size_t size, struct kp_pool *pool)
{
    path = kp_unpacked_name(pool, path);
    for (size_t i = 0; i < KP_COUNT(files); i++)
        if ((files[i].ending && kp_has_suffix(path, files[i].ending)) ||
            kp_contains_any(head, files[i].marks))
            return files[i].message;
    if (kp_has_prefix(head, "NVIDIA Tegra Profiler Report") || kp_has_suffix(path, ".nsys-rep") ||
        kp_has_suffix(path, ".qdrep"))
        return say_how_to_export(path, pool);
    return is_xplane(head, size) ? xplane : NULL;
}

const char *kp_unread_database(sqlite3 *database)
{
    const char *message = NULL;
    sqlite3_stmt *query = NULL;
    sqlite3_prepare_v2(database, "SELECT 1 FROM sqlite_master WHERE name GLOB ?", -1, &query, NULL);
    for (size_t i = 0; query && !message && i < KP_COUNT(databases); i++) {
        sqlite3_bind_text(query, 1, databases[i].table, -1, SQLITE_STATIC);
        message = sqlite3_step(query) == SQLITE_ROW ? databases[i].message : NULL;
        sqlite3_reset(query);
    }
    sqlite3_finalize(query);
    return message;
}
