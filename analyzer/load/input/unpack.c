#include "analyzer/load/input/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    BLOCK_SIZE = 1 << 16
};

static void fail(struct kp_unpacker *unpacker, const char *what, const char *cause)
{
    if (!unpacker->problem)
        unpacker->problem =
            kp_format(unpacker->pool, "%s%s", what, cause ? cause : "no cause given");
}

static void fail_in_archive(struct kp_unpacker *unpacker)
{
    const char *cause = archive_error_string(unpacker->archive);
    fail(unpacker,
         unpacker->is_encrypted ? "it is encrypted, so unpack it first: "
                                : "the packed data is cut short or damaged: ",
         cause ? kp_format(unpacker->pool, "%.*s", (int)strcspn(cause, "\n"), cause) : NULL);
}

static la_ssize_t read_gzip(struct kp_unpacker *unpacker)
{
    int size = gzread(unpacker->gzip, unpacker->block, BLOCK_SIZE), error;
    const char *message = gzerror(unpacker->gzip, &error), *cause = strrchr(message, ':');
    unpacker->taken = (uint64_t)gzoffset(unpacker->gzip);
    if (size > 0 || error == Z_OK)
        return size;
    fail(unpacker,
         error == Z_BUF_ERROR ? "the file is cut short: "
         : error == Z_ERRNO   ? "cannot read on: "
                              : "damaged gzip data: ",
         cause ? cause + 2 : message);
    return -1;
}

static la_ssize_t read_block(struct archive *archive, void *context, const void **block)
{
    (void)archive;
    struct kp_unpacker *unpacker = context;
    *block = unpacker->block;
    if (unpacker->gzip)
        return read_gzip(unpacker);
    ssize_t size = read(unpacker->descriptor, unpacker->block, BLOCK_SIZE);
    if (size < 0)
        fail(unpacker, "cannot read on: ", strerror(errno));
    else
        unpacker->taken = KP_MIN(unpacker->taken + (uint64_t)size, unpacker->file_size);
    return size;
}

/* A zip's list of members is at its end. */
static la_int64_t seek(struct archive *archive, void *context, la_int64_t offset, int whence)
{
    (void)archive;
    off_t position = lseek(((struct kp_unpacker *)context)->descriptor, offset, whence);
    return position < 0 ? ARCHIVE_FATAL : position;
}

void kp_unpacker_init(struct kp_unpacker *unpacker, const char *file, struct kp_pool *pool)
{
    *unpacker = (struct kp_unpacker){.pool = pool,
                                     .descriptor = open(file, O_RDONLY | O_CLOEXEC),
                                     .archive = kp_checked(archive_read_new()),
                                     .block = kp_checked(malloc(BLOCK_SIZE))};
    int copy = unpacker->descriptor < 0 ? -1 : fcntl(unpacker->descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0) {
        fail(unpacker, "", strerror(errno));
        return;
    }
    struct archive *archive = unpacker->archive;
    unpacker->gzip = kp_checked(gzdopen(copy, "rb"));
    if (gzdirect(unpacker->gzip)) {
        gzclose(unpacker->gzip);
        unpacker->gzip = NULL;
        unpacker->file_size = (uint64_t)lseek(unpacker->descriptor, 0, SEEK_END);
        lseek(unpacker->descriptor, 0, SEEK_SET);
        archive_read_set_seek_callback(archive, seek);
    }
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_format_empty(archive);
    archive_read_support_format_zip(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_format_raw(archive);
    if (archive_read_open(archive, unpacker, NULL, read_block, NULL) != ARCHIVE_OK)
        fail_in_archive(unpacker);
    else
        unpacker->is_compressed = unpacker->gzip || archive_filter_count(archive) > 1;
}

void kp_unpacker_deinit(struct kp_unpacker *unpacker)
{
    archive_read_free(unpacker->archive);
    if (unpacker->gzip)
        gzclose(unpacker->gzip);
    if (unpacker->descriptor >= 0)
        close(unpacker->descriptor);
    free(unpacker->block);
}

static bool is_within_limit(struct kp_unpacker *unpacker)
{
    if (!unpacker->problem && unpacker->given > (uint64_t)KP_UNCHECKED_MIB << 20 &&
        unpacker->given / KP_MOST_EXPANSION > unpacker->taken)
        unpacker->problem = kp_format(unpacker->pool,
                                      "it unpacks to more than the limit of %d times its size; if "
                                      "it is a trace, unpack it first",
                                      KP_MOST_EXPANSION);
    return !unpacker->problem;
}

size_t kp_unpack(struct kp_unpacker *unpacker, void *buffer, size_t size)
{
    size_t done = 0;
    while (done < size && is_within_limit(unpacker)) {
        la_ssize_t more = archive_read_data(unpacker->archive, (char *)buffer + done, size - done);
        if (more < 0) {
            unpacker->can_go_on = more != ARCHIVE_FATAL && !unpacker->problem;
            fail_in_archive(unpacker);
        }
        if (more <= 0)
            break;
        done += (size_t)more;
        unpacker->given += (uint64_t)more;
    }
    return done;
}

bool kp_skip_damage(struct kp_unpacker *unpacker)
{
    if (unpacker->can_go_on)
        unpacker->problem = NULL;
    unpacker->can_go_on = false;
    return !unpacker->problem;
}

/* Left to libarchive, skipping a member of a compressed tar would escape the limit. */
static void skip_member(struct kp_unpacker *unpacker)
{
    char discarded[BLOCK_SIZE / 4];
    while (kp_unpack(unpacker, discarded, sizeof discarded))
        continue;
}

/* A tar ends before its gzip's checksum. */
static void finish_gzip(struct kp_unpacker *unpacker)
{
    for (la_ssize_t size; is_within_limit(unpacker) && (size = read_gzip(unpacker)) > 0;)
        unpacker->given += (uint64_t)size;
}

const char *kp_next_member(struct kp_unpacker *unpacker)
{
    struct archive_entry *entry;
    do {
        if (unpacker->is_archive && unpacker->is_compressed)
            skip_member(unpacker);
        if (unpacker->problem)
            return NULL;
        int status = archive_read_next_header(unpacker->archive, &entry);
        int format = archive_format(unpacker->archive);
        /* A file that begins with zeros passes for a tar with no members. */
        unpacker->is_archive |=
            status != ARCHIVE_EOF && format != ARCHIVE_FORMAT_RAW && format != ARCHIVE_FORMAT_EMPTY;
        if (status == ARCHIVE_EOF && unpacker->gzip && unpacker->is_archive)
            finish_gzip(unpacker);
        if (status == ARCHIVE_EOF)
            return NULL;
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
            fail_in_archive(unpacker);
            return NULL;
        }
    } while (archive_entry_filetype(entry) != AE_IFREG);
    unpacker->is_encrypted = archive_entry_is_encrypted(entry);
    return archive_entry_pathname(entry) ?: "";
}
