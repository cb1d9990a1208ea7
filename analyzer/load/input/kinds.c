#include "analyzer/load/input/kinds.h"

#include "analyzer/util/text.h"
#include "trace/schema.h"

#include <string.h>

void kp_read_head(struct kp_unpacker *unpacker, struct kp_head *head)
{
    head->size = kp_unpack(unpacker, head->bytes, KP_HEAD_SIZE);
    head->bytes[head->size] = 0;
}

enum kp_file_kind kp_kind_of(const struct kp_head *head)
{
    if (!head->size)
        return KP_FILE_UNKNOWN;
    if (memcmp(head->bytes, KP_MAGIC, KP_MIN(head->size, KP_MAGIC_SIZE)) == 0)
        return KP_FILE_KPT;
    if (strcmp(head->bytes, "SQLite format 3") == 0)
        return KP_FILE_SQLITE;
    const char *text = head->bytes + (kp_has_prefix(head->bytes, "\xef\xbb\xbf") ? 3 : 0);
    text += strspn(text, " \t\r\n");
    return *text == '{' || *text == '[' || text == head->bytes + head->size ? KP_FILE_JSON
                                                                            : KP_FILE_UNKNOWN;
}

struct kp_glimpse kp_glimpse_of(const char *file)
{
    KP_SCRATCH(scratch);
    KP_CLEANUP(kp_unpacker_deinit) struct kp_unpacker unpacker;
    kp_unpacker_init(&unpacker, file, &scratch);
    struct kp_head head = {0};
    if (kp_next_member(&unpacker) && !unpacker.is_archive)
        kp_read_head(&unpacker, &head);
    return (struct kp_glimpse){unpacker.is_archive, kp_kind_of(&head)};
}

/* The length of the first of these endings that the text has, or 0. */
static size_t ending_of(const char *text, const char *const *endings)
{
    size_t size = strlen(text);
    for (; *endings; endings++)
        if (size >= strlen(*endings) && strcasecmp(text + size - strlen(*endings), *endings) == 0)
            return strlen(*endings);
    return 0;
}

const char *kp_unpacked_name(struct kp_pool *pool, const char *path)
{
    static const char *const packings[] = {".gz", ".zst", ".zstd", ".xz", ".bz2", ".zip", NULL};
    char *name = kp_format(pool, "%s", path);
    for (size_t size; (size = ending_of(name, packings));)
        name[strlen(name) - size] = 0;
    return name;
}

enum kp_naming kp_naming_of(const char *path)
{
    KP_SCRATCH(scratch);
    const char *name = basename(kp_unpacked_name(&scratch, path));
    /* macOS leaves a "._NAME" beside each file that it copies. */
    if (*name == '.')
        return KP_NAMED_OTHERWISE;
    if (ending_of(name, KP_PARTS(".kpt")))
        return KP_NAMED_RECORDING;
    if (ending_of(name, KP_PARTS(".json", ".sqlite")))
        return KP_NAMED_IMPORT;
    return ending_of(name, KP_PARTS(".nsys-rep", ".qdrep", ".qdstrm", ".ncu-rep", ".nvvp",
                                    ".nvprof", ".xplane.pb", ".pftrace", ".rpd", "results.db",
                                    "results.csv", "_trace.csv"))
               ? KP_NAMED_UNREAD
               : KP_NAMED_OTHERWISE;
}
