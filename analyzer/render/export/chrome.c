/* Chrome's trace event format. */
#include "analyzer/render/export/export.h"

#include "analyzer/render/export/slices.h"
#include "analyzer/render/json/writer.h"

#include <inttypes.h>

struct chrome {
    struct kp_viewer viewer;
    FILE *out;
    yajl_gen json;
    uint32_t pid;
};

static void put_microseconds(yajl_gen json, const char *key, int64_t nanoseconds)
{
    char text[32];
    int size = snprintf(text, sizeof text, "%" PRId64 ".%03d", nanoseconds / 1000,
                        (int)(nanoseconds % 1000));
    kp_json_string(json, NULL, key);
    yajl_gen_number(json, text, (size_t)size);
}

static yajl_gen open_event(const struct chrome *chrome, const char *phase, const char *name,
                           uint32_t track)
{
    kp_json_open(chrome->json, NULL);
    kp_json_string(chrome->json, "ph", phase);
    kp_json_string(chrome->json, "name", name);
    kp_json_integer(chrome->json, "pid", chrome->pid);
    kp_json_integer(chrome->json, "tid", track);
    return chrome->json;
}

/* One event on each line keeps the file fit for grep. */
static void close_event(const struct chrome *chrome)
{
    yajl_gen_map_close(chrome->json);
    fputc('\n', chrome->out);
}

static void put_arguments(yajl_gen json, const struct kp_argument *arguments, size_t count)
{
    kp_json_open(json, "args");
    for (const struct kp_argument *argument = arguments; argument < arguments + count; argument++)
        if (argument->text) {
            kp_json_string(json, argument->key, argument->text);
        } else if (argument->triple) {
            kp_json_open_array(json, argument->key);
            for (int axis = 0; axis < 3; axis++)
                kp_json_integer(json, NULL, argument->triple[axis]);
            yajl_gen_array_close(json);
        } else {
            kp_json_integer(json, argument->key, (int64_t)argument->number);
        }
    yajl_gen_map_close(json);
}

static void put_metadata(const struct chrome *chrome, const char *name, uint32_t track,
                         struct kp_argument argument)
{
    put_arguments(open_event(chrome, "M", name, track), &argument, 1);
    close_event(chrome);
}

static void add_process(struct kp_viewer *viewer, uint32_t pid, const char *name)
{
    struct chrome *chrome = (struct chrome *)viewer;
    chrome->pid = pid;
    put_metadata(chrome, "process_name", 0, (struct kp_argument){"name", .text = name});
}

static void add_track(struct kp_viewer *viewer, uint32_t track, uint32_t rank, const char *name)
{
    const struct chrome *chrome = (struct chrome *)viewer;
    put_metadata(chrome, "thread_name", track, (struct kp_argument){"name", .text = name});
    put_metadata(chrome, "thread_sort_index", track,
                 (struct kp_argument){"sort_index", .number = rank});
}

static void add_slice(struct kp_viewer *viewer, uint32_t track, const struct kp_slice *slice)
{
    const struct chrome *chrome = (struct chrome *)viewer;
    yajl_gen json = open_event(chrome, "X", slice->name, track);
    kp_json_string(json, "cat", slice->category);
    put_microseconds(json, "ts", slice->start);
    put_microseconds(json, "dur", slice->end - slice->start);
    put_arguments(json, slice->arguments, slice->argument_count);
    close_event(chrome);
    if (!slice->arrow)
        return;
    open_event(chrome, slice->ends_arrow ? "f" : "s", "ac2g", track);
    kp_json_string(json, "cat", "ac2g");
    kp_json_integer(json, "id", (int64_t)slice->arrow);
    put_microseconds(json, "ts", slice->start);
    if (slice->ends_arrow)
        kp_json_string(json, "bp", "e");
    close_event(chrome);
}

static void *begin(const struct kp_format *format, const struct kp_page *page)
{
    (void)format;
    struct chrome *chrome = kp_checked(malloc(sizeof *chrome));
    *chrome = (struct chrome){
        .viewer = {.add_process = add_process, .add_track = add_track, .add_slice = add_slice},
        .out = page->out,
        .json = kp_json_create(page->out),
    };
    yajl_gen_config(chrome->json, yajl_gen_beautify, 0);
    kp_json_open(chrome->json, NULL);
    kp_json_string(chrome->json, "displayTimeUnit", "ns");
    kp_json_open_array(chrome->json, "traceEvents");
    return chrome;
}

static void end(void *state)
{
    struct chrome *chrome = state;
    yajl_gen_array_close(chrome->json);
    close_event(chrome);
    yajl_gen_free(chrome->json);
    kp_map_deinit(&chrome->viewer.pids);
    free(chrome);
}

const struct kp_format kp_chrome_format = {
    .name = "chrome", .begin = begin, .add = kp_show_process, .end = end};
