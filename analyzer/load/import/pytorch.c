#include "analyzer/load/import/pytorch.h"

#include "analyzer/load/import/chrome_json.h"
#include "analyzer/util/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

struct importer {
    struct kp_builder *builder;
    const char *const *fields;
    struct kp_occasion occasion;
    const char *name;

    bool has_python_calls, mixes_processes, has_unread_device;
    const char *pid;
    int64_t end_of_trace; /* 0 if the trace does not say */
};

/* Microseconds as nanoseconds. They can have 19 digits, which a double would round. */
static bool parse_time(const char *text, int64_t *time)
{
    const char *at = text;
    uint64_t value = 0;
    for (; isdigit((unsigned char)*at) && at - text < 16; at++)
        value = value * 10 + (*at - '0');
    bool plain = at > text && !isdigit((unsigned char)*at);
    at += *at == '.';
    for (int decimal = 0; decimal < 3; decimal++)
        value = value * 10 + (isdigit((unsigned char)*at) ? *at++ - '0' : 0);
    if (plain && !*at && value < KP_FARTHEST_TIME) {
        *time = (int64_t)value;
        return true;
    }
    char *end;
    long double exact = strtold(text, &end) * 1000;
    if (end == text || *end || !(fabsl(exact) < KP_FARTHEST_TIME))
        return false;
    *time = llroundl(exact);
    return true;
}

/* Ids are numbers, or text such as "25738" and "stream 7". Other text stands for itself. */
static uint32_t parse_id(const char *text)
{
    if (!text)
        return 0;
    char *end;
    const char *space = strrchr(text, ' '), *digits = space ? space + 1 : text;
    long long id = strtoll(digits, &end, 0);
    return (uint32_t)(end > digits && !*end ? (uint64_t)id : kp_mix_text(0, text));
}

static uint32_t id_of(const struct importer *importer, enum kp_field field, enum kp_field otherwise)
{
    return parse_id(importer->fields[field] ? importer->fields[field]
                                            : importer->fields[otherwise]);
}

/* 0 if it is missing or negative. */
static uint64_t count_of(const struct importer *importer, enum kp_field field)
{
    long long count = importer->fields[field] ? strtoll(importer->fields[field], NULL, 10) : 0;
    return (uint64_t)KP_MAX(count, 0);
}

static uint32_t device_of(const struct importer *importer)
{
    return id_of(importer, KP_FIELD_DEVICE, KP_FIELD_PID);
}

static struct kp_operation *add_operation(struct importer *importer, enum kp_operation_kind kind)
{
    return KP_PUSH(importer->builder->timeline->operations,
                   (struct kp_operation){
                       .start = importer->occasion.start,
                       .end = importer->occasion.end,
                       .bytes = count_of(importer, KP_FIELD_BYTES),
                       .correlation = (uint32_t)count_of(importer, KP_FIELD_CORRELATION),
                       .device = device_of(importer),
                       .queue = id_of(importer, KP_FIELD_STREAM, KP_FIELD_TID),
                       .kind = kind,
                   });
}

static void add_kernel(struct importer *importer)
{
    struct kp_shape shape = {
        .name = kp_intern(importer->builder->timeline, importer->name),
        .shared_bytes = (uint32_t)count_of(importer, KP_FIELD_SHARED_BYTES),
        .registers = (uint32_t)count_of(importer, KP_FIELD_REGISTERS),
    };
    for (int axis = 0; axis < 3; axis++) {
        shape.grid[axis] = (uint32_t)count_of(importer, KP_FIELD_GRID + axis);
        shape.block[axis] = (uint32_t)count_of(importer, KP_FIELD_BLOCK + axis);
    }
    add_operation(importer, KP_OPERATION_KERNEL)->shape = kp_import_shape(importer->builder, shape);
}

/* "Memcpy HtoD (Pageable -> Device)", or on ROCm "CopyHostToDevice". */
static void add_copy(struct importer *importer)
{
    static const char *const from_host[] = {" Hto", "HostTo", NULL};
    static const char *const to_host[] = {"toH ", "ToHost", NULL};
    const char *name = importer->name;
    unsigned flags = (kp_contains_any(name, from_host) ? KP_FROM_HOST : 0) |
                     (kp_contains_any(name, to_host) ? KP_TO_HOST : 0);
    if (flags && !strstr(name, "Pageable"))
        flags |= KP_PINNED;
    add_operation(importer, KP_OPERATION_COPY)->flags = (uint16_t)flags;
}

static void add_memset(struct importer *importer)
{
    add_operation(importer, KP_OPERATION_MEMSET);
}

static void add_call(struct importer *importer)
{
    const char *pid = importer->fields[KP_FIELD_PID];
    if (!importer->pid)
        importer->pid = kp_intern(importer->builder->timeline, pid);
    else if (pid)
        importer->mixes_processes |= strcmp(pid, importer->pid) != 0;
    kp_import_call(importer->builder, importer->name, importer->occasion,
                   (uint32_t)count_of(importer, KP_FIELD_CORRELATION));
}

/* It lies on a GPU row but is no work: it says what a call waited for. Streams of -1 are none. */
static void add_wait_note(struct importer *importer)
{
    struct kp_builder *builder = importer->builder;
    uint32_t queue = id_of(importer, KP_FIELD_STREAM, KP_FIELD_TID), device = device_of(importer);
    uint32_t record = (uint32_t)count_of(importer, KP_FIELD_AWAITED_RECORD);
    KP_PUSH(builder->call_notes,
            (struct kp_call_note){(uint32_t)count_of(importer, KP_FIELD_CORRELATION),
                                  queue == KP_NONE ? 0 : kp_import_stream(builder, device, queue),
                                  record});
    queue = parse_id(importer->fields[KP_FIELD_AWAITED_STREAM]);
    if (record && queue != KP_NONE)
        KP_PUSH(builder->call_notes,
                (struct kp_call_note){record, kp_import_stream(builder, device, queue), record});
}

static void add_range(struct importer *importer)
{
    kp_import_range(importer->builder, importer->name, importer->occasion);
}

static void add_operator(struct importer *importer)
{
    const char *stack = importer->fields[KP_FIELD_CALL_STACK];
    if (stack && *stack)
        kp_add_scope(importer->builder, KP_SCOPE_STACK, stack, &importer->occasion);
    if (kp_has_prefix(importer->name, "ProfilerStep#"))
        add_range(importer);
    else
        kp_add_scope(importer->builder, KP_SCOPE_OPERATOR, importer->name, &importer->occasion);
}

/* The old dialect has one category for operators, autograd's nodes and the program's ranges. */
static void add_operator_or_range(struct importer *importer)
{
    static const char *const operators[] = {"::", "Backward", NULL};
    if (kp_contains_any(importer->name, operators))
        add_operator(importer);
    else
        add_range(importer);
}

/* Built-in functions and modules have no line, and the former's names hold addresses. */
static void add_python_call(struct importer *importer)
{
    if (!strstr(importer->name, "): "))
        return;
    importer->has_python_calls = true;
    kp_add_scope(importer->builder, KP_SCOPE_FUNCTION, importer->name, &importer->occasion);
}

static void add_overhead(struct importer *importer)
{
    importer->occasion.thread = KP_NONE;
    kp_import_overhead(importer->builder, importer->name, importer->occasion);
}

static void note_end(struct importer *importer)
{
    importer->end_of_trace = KP_MAX(importer->end_of_trace, importer->occasion.end);
}

static const struct {
    const char *name;
    void (*add)(struct importer *);
} categories[] = {
    {"cpu_op", add_operator},
    {"python_function", add_python_call},
    {"cuda_runtime", add_call},
    {"kernel", add_kernel},
    {"Operator", add_operator_or_range},
    {"Runtime", add_call},
    {"cuda_driver", add_call},
    {"xpu_runtime", add_call},
    {"gpu_memcpy", add_copy},
    {"Memcpy", add_copy},
    {"gpu_memset", add_memset},
    {"Memset", add_memset},
    {"cuda_sync", add_wait_note},
    {"user_annotation", add_range},
    {"overhead", add_overhead},
    {"Trace", note_end},
};

/* NULL unless the event has a duration. */
static const char *category_of(const char *const *fields)
{
    const char *phase = fields[KP_FIELD_PHASE];
    return phase && strcmp(phase, "X") == 0 ? fields[KP_FIELD_CATEGORY] : NULL;
}

/* Past the last if it has none. */
static size_t row_of(const char *category)
{
    size_t row = 0;
    while (row < KP_COUNT(categories) && strcasecmp(categories[row].name, category) != 0)
        row++;
    return row;
}

static void add_event(struct importer *importer)
{
    const char *const *fields = importer->fields;
    const char *category = category_of(fields);
    if (!category)
        return;
    size_t row = row_of(category);
    if (row == KP_COUNT(categories)) {
        if (!importer->has_unread_device &&
            kp_contains_any(category, KP_PARTS("_runtime", "_driver", "^mtia_", "^hpu_"))) {
            importer->has_unread_device = true;
            kp_import_property(importer->builder, "unread_category", category);
        }
        return;
    }

    int64_t times[2];
    for (int i = 0; i < 2; i++) {
        const char *text = fields[KP_FIELD_START + i], *key = i ? "dur" : "ts";
        if (!text || !parse_time(text, &times[i])) {
            kp_refuse(importer->builder, "this %s event has %s \"%s\"", categories[row].name,
                      text ? "no usable time as its" : "no", key);
            return;
        }
    }
    int64_t end = KP_MAX(KP_MIN(times[0] + times[1], KP_FARTHEST_TIME), -KP_FARTHEST_TIME);
    importer->occasion = (struct kp_occasion){times[0], end, parse_id(fields[KP_FIELD_TID])};
    importer->name = fields[KP_FIELD_NAME] ? fields[KP_FIELD_NAME] : "";
    categories[row].add(importer);
}

static void add_device(struct importer *importer)
{
    const char *name = importer->fields[KP_FIELD_NAME];
    KP_PUSH(importer->builder->timeline->devices,
            (struct kp_device){
                kp_intern(importer->builder->timeline, name ? name : ""),
                (uint32_t)count_of(importer, KP_FIELD_DEVICE),
                (uint32_t)count_of(importer, KP_FIELD_MULTIPROCESSORS),
                (uint32_t)count_of(importer, KP_FIELD_THREADS_PER_MULTIPROCESSOR),
                (uint32_t)count_of(importer, KP_FIELD_WARP_SIZE),
            });
}

static void add_header(struct importer *importer)
{
    KP_SCRATCH(scratch);
    struct kp_builder *builder = importer->builder;
    const char *const *fields = importer->fields;
    unsigned driver = (unsigned)count_of(importer, KP_FIELD_DRIVER);
    if (driver)
        kp_import_property(builder, "driver",
                           kp_format(&scratch, "%u.%u", driver / 1000, driver % 1000 / 10));
    if (importer->pid && isdigit((unsigned char)*importer->pid))
        kp_import_property(builder, "pid", importer->pid);
    kp_import_property(builder, "host", fields[KP_FIELD_HOST]);
    kp_import_property(builder, "rank", fields[KP_FIELD_RANK]);
    kp_import_property(builder, "world_size", fields[KP_FIELD_WORLD_SIZE]);
    kp_import_property(builder, "framework", "pytorch");
}

static bool visit(void *context, enum kp_json_record record, const char *const *fields)
{
    struct importer *importer = context;
    importer->fields = fields;
    if (record == KP_JSON_EVENT)
        add_event(importer);
    else if (record == KP_JSON_DEVICE)
        add_device(importer);
    else
        add_header(importer);
    return true;
}

static bool look_for_sign(void *context, enum kp_json_record record, const char *const *fields)
{
    bool *found = context;
    const char *category = record == KP_JSON_EVENT ? category_of(fields) : NULL;
    *found = category ? row_of(category) < KP_COUNT(categories)
                      : record == KP_JSON_HEADER && fields[KP_FIELD_SCHEMA];
    return !*found;
}

enum kp_relevance kp_examine_pytorch(struct kp_builder *builder)
{
    bool found = false;
    bool may_be_trace = kp_read_chrome_json(builder, look_for_sign, &found);
    if (found || (builder->problem && may_be_trace))
        return KP_A_TRACE;
    kp_refuse(builder, "this trace is not the PyTorch profiler's: no event has a category such as "
                       "kernel, cuda_runtime or cpu_op");
    return may_be_trace ? KP_OTHER_PROFILE : KP_OTHER_FILE;
}

void kp_read_pytorch(struct kp_builder *builder)
{
    struct kp_timeline *timeline = builder->timeline;
    struct importer importer = {.builder = builder};
    timeline->tool = "PyTorch profiler";
    kp_read_chrome_json(builder, visit, &importer);

    /* A range that was open when the profiler stopped can get an end long after that. */
    KP_EACH (range, timeline->ranges)
        if (importer.end_of_trace > range->start)
            range->end = KP_MIN(range->end, importer.end_of_trace);
    if (importer.has_python_calls)
        kp_add_warning(timeline, "profiler-overhead",
                       "with_stack=True slows Python, and that cost counts as `program`; it also "
                       "gives only the line on which a function begins");
    if (importer.mixes_processes)
        kp_add_warning(timeline, "merged-processes",
                       "the trace merges several processes, whose kernels cannot be told apart; "
                       "only its totals hold, so give kprobe each process's own file");
}
