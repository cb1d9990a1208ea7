#include "analyzer/model/cells.h"

#include "analyzer/util/text.h"

#include <string.h>

enum {
    LAST_LINE = 100000
};

static const char prefix[] = "cell ";

bool kp_is_cell(const char *file)
{
    const char *number = kp_has_prefix(file, prefix) ? file + strlen(prefix) : "";
    return *number && !number[strspn(number, "0123456789")];
}

/* A value is a number, a space and a file's name, and perhaps a newline and a line's text. */
struct entry {
    uint32_t number;
    const char *file, *text;
};

static struct entry read_entry(struct kp_timeline *timeline, const struct kp_property *property,
                               const char *key)
{
    char *name;
    unsigned long number = strtoul(property->value, &name, 10);
    if (strcmp(property->key, key) != 0 || *name++ != ' ' || number > UINT32_MAX)
        return (struct entry){0};
    KP_SCRATCH(scratch);
    const char *end = strchrnul(name, '\n');
    return (struct entry){(uint32_t)number,
                          kp_intern(timeline, kp_format(&scratch, "%.*s", (int)(end - name), name)),
                          end + !!*end};
}

static const char *renamed(struct kp_timeline *timeline, const struct kp_map *numbers,
                           const char *file)
{
    KP_SCRATCH(scratch);
    uint32_t number = file ? kp_map_get(numbers, (uintptr_t)file) : 0;
    return number ? kp_intern(timeline, kp_format(&scratch, "%s%u", prefix, number)) : file;
}

void kp_name_cells(struct kp_timeline *timeline)
{
    KP_SCRATCH_MAP(numbers);
    KP_EACH (property, timeline->properties) {
        struct entry cell = read_entry(timeline, property, "cell");
        if (cell.number)
            kp_map_put(&numbers, (uintptr_t)cell.file, cell.number);
    }
    if (!numbers.count)
        return;
    KP_EACH (position, timeline->positions)
        position->file = renamed(timeline, &numbers, position->file);
    KP_EACH (construct, timeline->constructs)
        construct->file = renamed(timeline, &numbers, construct->file);
    KP_EACH (property, timeline->properties) {
        struct entry line = read_entry(timeline, property, "cell_line");
        if (line.number && line.number <= LAST_LINE)
            KP_PUSH_IN(&timeline->pool, timeline->cell_lines,
                       (struct kp_cell_line){renamed(timeline, &numbers, line.file), line.text,
                                             line.number});
    }
}
