/* What a file is, once unpacked. Its first bytes decide; its name says only whether it is worth a
 * look among the files of a folder. */
#pragma once

#include "analyzer/load/input/unpack.h"

enum {
    KP_HEAD_SIZE = 4096
};

enum kp_file_kind {
    KP_FILE_UNKNOWN,
    KP_FILE_KPT,
    KP_FILE_JSON,
    KP_FILE_SQLITE,
};

struct kp_head {
    char bytes[KP_HEAD_SIZE + 1]; /* a NUL follows them */
    size_t size;
};

/* Takes the first bytes of the unpacker's current member. */
void kp_read_head(struct kp_unpacker *unpacker, struct kp_head *head);
enum kp_file_kind kp_kind_of(const struct kp_head *head);

struct kp_glimpse {
    bool is_archive;
    enum kp_file_kind kind; /* if it is not */
};

struct kp_glimpse kp_glimpse_of(const char *file);

/* In a folder, the first of these that has a trace hides the others. Beside recordings, JSON and
 * databases are likely to be kprobe's own reports and exports. */
enum kp_naming {
    KP_NAMED_RECORDING,
    KP_NAMED_IMPORT,
    KP_NAMED_UNREAD, /* as the output of a profiler that kprobe does not read */
    KP_NAMED_OTHERWISE,
};

enum kp_naming kp_naming_of(const char *path);

/* The path without endings such as ".gz". */
const char *kp_unpacked_name(struct kp_pool *pool, const char *path);
