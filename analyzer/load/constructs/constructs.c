#include "analyzer/load/constructs/constructs.h"

#include "analyzer/load/constructs/c_statements.h"

/* Files are numbered, so that the order does not depend on where their names lie in memory. */
struct place {
    uint32_t number, line;
    const char *file;
};

static int by_file_and_line(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return a->number != b->number ? KP_ORDER(a->number, b->number) : KP_ORDER(a->line, b->line);
}

static bool bears_on_any(const struct kp_construct *construct, const struct place *first,
                         const struct place *end)
{
    for (const struct place *high = end; first < high;) {
        const struct place *middle = first + (high - first) / 2;
        if (middle->line < construct->line)
            first = middle + 1;
        else
            high = middle;
    }
    return first < end && first->line < construct->next;
}

static void add_file(struct kp_timeline *timeline, const struct place *first,
                     const struct place *end)
{
    if (!kp_is_c_source(first->file) || kp_is_system_source(first->file))
        return;
    KP_SCRATCH(scratch);
    kp_source_lines lines = kp_read_source(timeline, first->file, &scratch);
    kp_constructs constructs = kp_find_c_constructs(&lines, &scratch);
    KP_EACH (construct, constructs) {
        construct->file = first->file;
        if (bears_on_any(construct, first, end))
            kp_add_construct(timeline, construct);
    }
}

void kp_add_native_constructs(struct kp_timeline *timeline, const bool *own_modules)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(files);
    KP_EACH (construct, timeline->constructs)
        kp_map_number(&files, (uintptr_t)construct->file);
    size_t scanned = files.count;

    KP_ARRAY(struct place) places = {0};
    KP_EACH (frame, timeline->frames)
        for (uint32_t i = 0; frame->module && i < frame->position_count; i++) {
            const struct kp_position *at = &timeline->positions.items[frame->first_position + i];
            uint32_t number = at->file && own_modules[kp_module_at(timeline, frame, i)]
                                  ? kp_map_number(&files, (uintptr_t)at->file)
                                  : 0;
            if (number > scanned)
                KP_PUSH_IN(&scratch, places, (struct place){number, at->line, at->file});
        }
    KP_SORT(places, by_file_and_line);
    for (size_t first = 0, end = 0; first < places.count; first = end) {
        while (end < places.count && places.items[end].number == places.items[first].number)
            end++;
        add_file(timeline, places.items + first, places.items + end);
    }
}
