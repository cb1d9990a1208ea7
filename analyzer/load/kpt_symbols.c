#include "analyzer/load/kpt.h"

#include "trace/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct new_strings {
    struct kp_bytes text;
    struct kp_map numbers;
    uint32_t last_in_file;
};

static uint32_t string_id(struct new_strings *strings, const char *text)
{
    if (!text)
        return 0;
    size_t known = strings->numbers.count;
    uint32_t number = kp_map_number(&strings->numbers, (uintptr_t)text);
    if (number > known) {
        kp_bytes_append(&strings->text, text, strnlen(text, KP_MAX_STRING_SIZE - 1));
        kp_bytes_append(&strings->text, "", 1);
    }
    return strings->last_in_file + number;
}

int kp_store_symbols(const struct kp_timeline *timeline, const struct kp_kpt_tail *tail,
                     size_t first_position)
{
    if (!tail->appendable || (first_position == timeline->positions.count &&
                              tail->constructs == timeline->constructs.count))
        return 0;
    int descriptor = open(timeline->file, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor < 0)
        return errno;

    struct new_strings strings = {.last_in_file = tail->strings};
    KP_ARRAY(struct kp_symbol_record) symbols = {0};
    KP_EACH (frame, timeline->frames)
        for (uint32_t i = 0; frame->first_position >= first_position && i < frame->position_count;
             i++) {
            const struct kp_position *position =
                &timeline->positions.items[frame->first_position + i];
            struct kp_symbol_record symbol = {.frame = (uint32_t)(frame - timeline->frames.items),
                                              .line = position->line};
            symbol.file = string_id(&strings, position->file);
            symbol.function = string_id(&strings, position->function);
            KP_PUSH(symbols, symbol);
        }

    KP_ARRAY(struct kp_construct_record) constructs = {0};
    for (size_t i = tail->constructs; i < timeline->constructs.count; i++) {
        const struct kp_construct *each = &timeline->constructs.items[i];
        KP_PUSH(constructs,
                (struct kp_construct_record){string_id(&strings, each->file), each->kind,
                                             each->line, each->body, each->last, each->next});
    }

    struct kp_writer writer;
    kp_writer_init(&writer, kp_descriptor_sink, &descriptor, tail->chunks);
    if (strings.text.failed)
        writer.error = ENOMEM;
    kp_writer_add(&writer, KP_RECORD_STRING, strings.text.data, strings.text.size);
    kp_writer_add(&writer, KP_RECORD_SYMBOL, symbols.items, symbols.count);
    kp_writer_add(&writer, KP_RECORD_CONSTRUCT, constructs.items, constructs.count);
    kp_writer_flush(&writer);
    int error = close(descriptor) == 0 || writer.error ? writer.error : errno;

    kp_writer_deinit(&writer);
    kp_bytes_deinit(&strings.text);
    kp_map_deinit(&strings.numbers);
    free(symbols.items);
    free(constructs.items);
    return error;
}
