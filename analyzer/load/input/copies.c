#include "analyzer/load/input/copies.h"

#include "analyzer/util/files.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 1 << 16,
    TELLING_SIZE = 1 << 20, /* holds the first block of any compressor */
};

/* An archive can hold more ranks than the usual 1,024 descriptors. */
static void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int begin_copy(struct kp_trace_inputs *inputs, struct kp_trace_input *input)
{
    if (!inputs->copies.count)
        allow_many_descriptors();
    int copy = kp_open_nameless_file();
    if (copy < 0) {
        input->problem =
            kp_format(&inputs->pool, "cannot make a temporary file: %s", strerror(errno));
        return copy;
    }
    KP_PUSH(inputs->copies, copy);
    input->file = kp_format(&inputs->pool, KP_DESCRIPTOR_PATH "%d", copy);
    return copy;
}

static void append(struct kp_trace_inputs *inputs, struct kp_trace_input *input, int copy,
                   const char *data, size_t size)
{
    for (ssize_t written; size && !input->problem; data += written, size -= (size_t)written)
        if ((written = write(copy, data, size)) < 0) {
            input->problem = kp_format(
                &inputs->pool, "cannot hold a copy in %s: %s; TMPDIR can name another directory",
                kp_temporary_directory(), strerror(errno));
            return;
        }
}

/* The inputs that follow may need the room. */
static void drop_if_failed(struct kp_trace_inputs *inputs, const struct kp_trace_input *input,
                           int copy)
{
    if (input->problem && copy >= 0)
        close(inputs->copies.items[--inputs->copies.count]);
}

void kp_copy_member(struct kp_trace_inputs *inputs, struct kp_trace_input *input,
                    struct kp_unpacker *unpacker, const struct kp_head *head)
{
    char block[BLOCK_SIZE];
    int copy = begin_copy(inputs, input);
    append(inputs, input, copy, head->bytes, head->size);
    for (size_t size; !input->problem && (size = kp_unpack(unpacker, block, sizeof block));)
        append(inputs, input, copy, block, size);
    input->problem = input->problem ?: unpacker->problem;
    drop_if_failed(inputs, input, copy);
}

static bool begins_well(const char *file)
{
    struct kp_glimpse glimpse = kp_glimpse_of(file);
    return glimpse.is_archive || glimpse.kind != KP_FILE_UNKNOWN;
}

void kp_copy_stream(struct kp_trace_inputs *inputs, struct kp_trace_input *input, int descriptor)
{
    char block[BLOCK_SIZE];
    int copy = begin_copy(inputs, input);
    size_t total = 0;
    for (ssize_t size; !input->problem && (size = read(descriptor, block, sizeof block));) {
        if (size < 0) {
            input->problem = kp_keep(&inputs->pool, strerror(errno));
            break;
        }
        append(inputs, input, copy, block, (size_t)size);
        bool had_told = total >= TELLING_SIZE;
        total += (size_t)size;
        if (!had_told && total >= TELLING_SIZE && !begins_well(input->file))
            break;
    }
    drop_if_failed(inputs, input, copy);
}
