/* Reads a file's bytes as they were before it was compressed or archived, if it was.
 *
 * libarchive tells what packing there is, and undoes it. An outermost gzip goes through zlib first,
 * because libarchive does not verify its checksum. */
#pragma once

#include "analyzer/util/memory.h"

#include <stdbool.h>
#include <stdint.h>

/* Real traces shrink up to about 50 times, and a run of one byte 1,000 times or more. */
enum {
    KP_MOST_EXPANSION = 500,
    KP_UNCHECKED_MIB = 64, /* may come out before that counts */
};

/* It must not be moved. */
struct kp_unpacker {
    const char *problem; /* the first one, in `pool`; nothing more comes after it */
    bool is_compressed;
    bool is_archive; /* a zip or a tar; otherwise the whole file is the only member */

    struct kp_pool *pool;
    int descriptor;
    struct gzFile_s *gzip;
    struct archive *archive;
    void *block;
    bool is_encrypted, can_go_on; /* of the current member; past its problem */
    uint64_t file_size;           /* caps `taken`, since parts of a zip are read twice */
    uint64_t taken, given;        /* bytes of the file, and unpacked ones */
};

void kp_unpacker_init(struct kp_unpacker *unpacker, const char *file, struct kp_pool *pool);
void kp_unpacker_deinit(struct kp_unpacker *unpacker);

/* Moves to the next member that is a file. Returns its path, which lasts until the next call, or
 * NULL if there are no more. An empty file has none. */
const char *kp_next_member(struct kp_unpacker *unpacker);

/* Forgets a problem that lies in the current member alone, as a zip's can. Returns whether the
 * unpacker is now without one. */
bool kp_skip_damage(struct kp_unpacker *unpacker);

/* Gives the member's next bytes: fewer than `size` only at its end, or with a problem. */
size_t kp_unpack(struct kp_unpacker *unpacker, void *buffer, size_t size);
