#include "trace/bytes.h"

#include <stdlib.h>
#include <string.h>

uint8_t *kp_bytes_reserve(struct kp_bytes *bytes, size_t extra)
{
    if (bytes->failed)
        return NULL;
    if (!bytes->data || extra > bytes->capacity - bytes->size) {
        size_t capacity = bytes->size + extra + bytes->size / 2 + 256;
        uint8_t *data = realloc(bytes->data, capacity);
        if (!data) {
            bytes->failed = true;
            return NULL;
        }
        bytes->data = data;
        bytes->capacity = capacity;
    }
    return bytes->data + bytes->size;
}

void kp_bytes_append(struct kp_bytes *bytes, const void *data, size_t size)
{
    uint8_t *out = size ? kp_bytes_reserve(bytes, size) : NULL;
    if (out) {
        memcpy(out, data, size);
        bytes->size += size;
    }
}

void kp_bytes_append_varint(struct kp_bytes *bytes, uint64_t value)
{
    uint8_t *out = kp_bytes_reserve(bytes, KP_MAX_VARINT_SIZE);
    if (out)
        bytes->size += (size_t)(kp_put_varint(out, value) - out);
}

void kp_bytes_deinit(struct kp_bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct kp_bytes){0};
}

struct kp_cursor kp_cursor_block(struct kp_cursor *cursor)
{
    uint64_t size = kp_cursor_varint(cursor);
    if (cursor->failed || size > (uint64_t)(cursor->end - cursor->at)) {
        cursor->failed = true;
        return (struct kp_cursor){cursor->end, cursor->end, true};
    }
    cursor->at += size;
    return (struct kp_cursor){cursor->at - size, cursor->at, false};
}
