/* Writes the traces of an imagined job, for tests and for tools/benchmark-report.
 *
 *   generate-trace DIRECTORY [SETTING=NUMBER]...
 *
 * Each step of train.py launches kernels from lines 10 to 17, joins an all-reduce on line 20 if
 * there are several ranks, and reads a scalar on line 30. The first launch has a call of its own,
 * and a loop makes the rest. Device records reach the file late and in
 * batches, as CUPTI's do. Standard output gets the true figures of the last rank, as JSON.
 */
#include "analyzer/util/spread.h"
#include "tests/unit/unit.h"
#include "trace/writer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* SETTING(name, default, meaning). Times are nanoseconds. */
#define SETTINGS(SETTING)                                                                       \
    SETTING(steps, 200, "")                                                                     \
    SETTING(launches, 100, "per step")                                                          \
    SETTING(irregular, 0, "1 for steps of any length up to twice that, with kernels by chance") \
    SETTING(kernel, 2000, "each kernel's duration")                                             \
    SETTING(gap, 6000, "host time before each launch")                                          \
    SETTING(reads, 1, "whether a step ends in a read")                                          \
    SETTING(devices, 1, "which take the launches in turn")                                      \
    SETTING(threads, 1, "the second makes the later half of each step's launches")              \
    SETTING(windows, 0, "1 to time the device as auto mode does")                               \
    SETTING(first_window, 10000, "in operations")                                               \
    SETTING(settled, 0, "the number of steps before which no second window opens")              \
    SETTING(later_kernel, 0, "each kernel's extra duration from then on")                       \
    SETTING(timing, 2000, "added to a launch in a window; gaps grow by a tenth too")            \
    SETTING(drift, 0, "percent by which the host's speed swings, once in two seconds")          \
    SETTING(stall, 0, "host time on line 10 in the step numbered `stall_step`")                 \
    SETTING(stall_step, 0, "")                                                                  \
    SETTING(compile, 0, "host time before a load on line 40, in the step `compile_step`")       \
    SETTING(compile_step, 0, "")                                                                \
    SETTING(ranges, 0, "the number of steps, from the middle on, in NVTX ranges named step")    \
    SETTING(blocked, 0, "1 for a thread that waits in one call through half of the steps")      \
    SETTING(ranks, 1, "")                                                                       \
    SETTING(nccl, 1, "0 to have the ranks wait for each other on the host")                     \
    SETTING(slow_rank, 0, "")                                                                   \
    SETTING(slow_host, 0, "that rank's extra host time on line 12 in each step")                \
    SETTING(slow_kernel, 0, "its extra time in each step's last kernel")

static struct {
#define DECLARE(name, fallback, meaning) int64_t name;
    SETTINGS(DECLARE)
} settings = {
#define DEFAULT(name, fallback, meaning) fallback,
    SETTINGS(DEFAULT)};

enum {
    START_NS = 1000000000,
    LAUNCH_NS = 4000,
    RESTING_NS = 400, /* added to a launch, as the calibration knows; a quarter with one window */
    LATENCY_NS = 2000,
    ALL_REDUCE_NS = 50000,
    QUEUE_DEPTH = 1024,
    KERNELS = 8,
    LINES = 50,
    FIRST_LAUNCH = 2 * LINES + 1, /* its frame */
    MOST_DEVICES = 8,
    CALL_BATCH = 4096,
    OPERATION_BATCH = 30000,
};

enum function {
    LAUNCH = 1,
    READ,
    SYNC,
    LOAD
};

struct process {
    struct kp_writer writer;
    uint32_t strings, correlation;
    uint64_t seed;
    int64_t rank, now, ready[MOST_DEVICES], ends[QUEUE_DEPTH];
    int64_t submitted, next_switch;
    bool timed;
    KP_ARRAY(struct kp_call_record) calls[2];
    KP_ARRAY(struct kp_operation_record) operations;
    int64_t kernel_ns, probe_ns;
};

#define ADD(process, kind, type, ...) \
    kp_writer_add(&(process)->writer, kind, &(struct type){__VA_ARGS__}, 1)

static uint32_t string(struct process *process, const char *text)
{
    kp_writer_add(&process->writer, KP_RECORD_STRING, text, strlen(text) + 1);
    return ++process->strings;
}

static void add_property(struct process *process, const char *key, const char *value)
{
    uint32_t key_id = string(process, key), value_id = string(process, value);
    ADD(process, KP_RECORD_PROPERTY, kp_property_record, key_id, value_id);
}

static void add_properties(struct process *process)
{
    KP_SCRATCH(scratch);
    static const char *const calibration[] = {
        "launch=4000",      "round_trip=9000",       "kernel_gap=0",          "probe_record=0",
        "probe_callback=0", "probe_launch=1000",     "probe_copy=0",          "probe_read=0",
        "probe_sync=0",     "probe_round_trip=1000", "probe_kernel_gap=0",    "resting_launch=400",
        "resting_copy=0",   "resting_read=0",        "resting_round_trip=400"};
    for (size_t i = 0; i < KP_COUNT(calibration); i++)
        add_property(process, "calibration", calibration[i]);
    add_property(process, "kprobe", KP_VERSION);
    add_property(process, "mode", settings.windows ? "auto" : "full");
    add_property(process, "argument", "train.py");
    add_property(process, "host", kp_format(&scratch, "node%" PRId64, process->rank / 8));
    add_property(process, "pid", kp_format(&scratch, "%" PRId64, 100 + process->rank));
    if (settings.ranks > 1) {
        add_property(process, "rank", kp_format(&scratch, "%" PRId64, process->rank));
        add_property(process, "world_size", kp_format(&scratch, "%" PRId64, settings.ranks));
    }
}

/* A frame's id is its line, plus LINES on the second thread, and the all-reduce's shape follows the
 * kernels'. */
static void add_definitions(struct process *process)
{
    KP_SCRATCH(scratch);
    ADD(process, KP_RECORD_FUNCTION, kp_function_record, string(process, "cuLaunchKernel"),
        KP_LAUNCH);
    ADD(process, KP_RECORD_FUNCTION, kp_function_record, string(process, "cuMemcpyDtoH"), KP_COPY);
    ADD(process, KP_RECORD_FUNCTION, kp_function_record, string(process, "cuCtxSynchronize"),
        KP_SYNC_DEVICE);
    ADD(process, KP_RECORD_FUNCTION, kp_function_record, string(process, "cuModuleLoadData"),
        KP_LOAD);
    uint32_t file = string(process, "train.py"), function = string(process, "step");
    for (uint32_t line = 1; line <= LINES; line++)
        ADD(process, KP_RECORD_FRAME, kp_frame_record, .address = 2 * (uint64_t)line, .file = file,
            .function = function, .line = line);
    function = string(process, "help");
    for (uint32_t line = 1; line <= LINES; line++)
        ADD(process, KP_RECORD_FRAME, kp_frame_record, .file = file, .function = function,
            .line = line);
    ADD(process, KP_RECORD_FRAME, kp_frame_record, .address = 1, .file = file,
        .function = string(process, "step"), .line = 10);
    for (int kernel = 0; kernel <= KERNELS; kernel++)
        ADD(process, KP_RECORD_SHAPE, kp_shape_record,
            string(process, kernel < KERNELS ? kp_format(&scratch, "layer_%d", kernel)
                                             : "ncclDevKernel_AllReduce_Sum_f32_RING_LL"),
            {kernel < KERNELS ? 1024 : 2, 1, 1}, {128, 1, 1});
    for (uint32_t device = 0; device < settings.devices; device++) {
        ADD(process, KP_RECORD_DEVICE, kp_device_record, device, string(process, "Imagined GPU"),
            132, 2048, 32);
        ADD(process, KP_RECORD_STREAM, kp_stream_record, .context = device + 1, .device = device);
    }
}

static void write_records(struct process *process, bool all)
{
    for (size_t thread = 0; thread < KP_COUNT(process->calls); thread++)
        if (all || process->calls[thread].count >= CALL_BATCH) {
            kp_writer_add(&process->writer, KP_RECORD_CALL, process->calls[thread].items,
                          process->calls[thread].count);
            process->calls[thread].count = 0;
        }
    if (all || process->operations.count >= OPERATION_BATCH) {
        kp_writer_add(&process->writer, KP_RECORD_OPERATION, process->operations.items,
                      process->operations.count);
        process->operations.count = 0;
    }
}

/* Within 6% of `usual`, and at the host's present speed. */
static int64_t host_time(struct process *process, int64_t usual)
{
    double swing =
        settings.drift ? (double)settings.drift / 100 * sin((double)process->now / 1e9 * M_PI) : 0;
    double noise = ((double)(next_random(&process->seed) % 1024) - 512) / 8192;
    return llround((double)usual * (1 + swing + noise));
}

static void switch_if_due(struct process *process)
{
    if (!settings.windows || process->submitted < process->next_switch)
        return;
    int64_t window = KP_MAX(QUEUE_DEPTH + 5 * (settings.launches + 2), 2048);
    process->timed = !process->timed;
    process->next_switch += process->timed ? window : 19 * window;
    if (!process->timed)
        process->next_switch =
            KP_MAX(process->next_switch, settings.settled * (settings.launches + settings.reads));
    ADD(process, KP_RECORD_SWITCH, kp_switch_record, (uint64_t)process->now, 0, 1,
        process->timed ? KP_LEVEL_TIMED : KP_LEVEL_RESTING);
}

static void make_call(struct process *process, struct kp_call_record call, int64_t end)
{
    call.start = (uint64_t)process->now;
    call.duration = (uint64_t)(end - process->now);
    call.correlation = ++process->correlation;
    call.thread++;
    KP_PUSH(process->calls[call.thread - 1], call);
    process->now = end;
    write_records(process, false);
}

/* For the next call. Returns when it ends. */
static int64_t run_operation(struct process *process, struct kp_operation_record operation,
                             int64_t submit)
{
    int64_t *ready = &process->ready[operation.device];
    operation.start = (uint64_t)KP_MAX(*ready, submit + LATENCY_NS);
    operation.correlation = process->correlation + 1;
    if (process->timed)
        KP_PUSH(process->operations, operation);
    *ready = (int64_t)(operation.start + operation.duration);
    return process->ends[process->submitted++ % QUEUE_DEPTH] = *ready;
}

static void launch(struct process *process, uint32_t line, uint32_t shape, int64_t duration,
                   uint32_t device, uint32_t thread)
{
    switch_if_due(process);
    int64_t resting = settings.settled > settings.steps ? RESTING_NS / 4 : RESTING_NS;
    bool costly = settings.windows && process->timed;
    int64_t gap = host_time(process, settings.gap),
            probe = resting + (costly ? settings.timing : 0);
    process->now += gap + (costly ? gap / 10 : 0);
    process->probe_ns += probe + (costly ? gap / 10 : 0);
    int64_t end = KP_MAX(process->now + host_time(process, LAUNCH_NS) + probe,
                         process->ends[process->submitted % QUEUE_DEPTH]);
    process->kernel_ns += duration;
    run_operation(process,
                  (struct kp_operation_record){.duration = (uint64_t)duration,
                                               .shape = shape,
                                               .device = device,
                                               .kind = KP_OPERATION_KERNEL},
                  end);
    make_call(process,
              (struct kp_call_record){.function = LAUNCH,
                                      .object = shape,
                                      .stream = device + 1,
                                      .python_stack = line + thread * LINES,
                                      .thread = thread},
              end);
}

static void all_reduce(struct process *process)
{
    int64_t wait =
        process->rank == settings.slow_rank ? 0 : settings.slow_host + settings.slow_kernel;
    if (settings.nccl)
        launch(process, 20, KERNELS + 1, wait + ALL_REDUCE_NS, 0, 0);
    else
        process->now += wait + ALL_REDUCE_NS;
}

static void read_scalar(struct process *process)
{
    switch_if_due(process);
    process->now += host_time(process, settings.gap);
    int64_t end = run_operation(
        process,
        (struct kp_operation_record){
            .duration = 1000, .bytes = 4, .kind = KP_OPERATION_COPY, .flags = KP_TO_HOST},
        process->now + LAUNCH_NS);
    make_call(
        process,
        (struct kp_call_record){
            .function = READ, .bytes = 4, .stream = 1, .python_stack = 30, .flags = KP_TO_HOST},
        end + LATENCY_NS);
}

static void run_step(struct process *process, int64_t step)
{
    bool slow = process->rank == settings.slow_rank;
    int64_t duration = settings.kernel + (step >= settings.settled ? settings.later_kernel : 0);
    process->now += step == settings.stall_step ? settings.stall : 0;
    if (settings.compile && step == settings.compile_step) {
        process->now += settings.compile;
        make_call(process, (struct kp_call_record){.function = LOAD, .python_stack = 40},
                  process->now + 100000);
    }
    int64_t launches =
        settings.irregular
            ? 1 + (int64_t)(next_random(&process->seed) % (uint64_t)(2 * settings.launches))
            : settings.launches;
    for (int64_t i = 0; i < launches; i++) {
        uint32_t kernel = (uint32_t)(i % KERNELS);
        uint32_t shape =
            settings.irregular ? (uint32_t)(next_random(&process->seed) % KERNELS) : kernel;
        process->now += slow && i == 2 ? settings.slow_host : 0;
        launch(process, i ? 10 + kernel : FIRST_LAUNCH, 1 + shape,
               duration + (slow && i + 1 == settings.launches ? settings.slow_kernel : 0) +
                   (int64_t)(next_random(&process->seed) % 3) * 32,
               (uint32_t)(i % settings.devices),
               settings.threads > 1 && 2 * i >= settings.launches);
    }
    if (settings.ranks > 1)
        all_reduce(process);
    if (settings.reads)
        read_scalar(process);
}

static int generate(const char *directory, int64_t rank)
{
    KP_SCRATCH(scratch);
    const char *path = kp_format(&scratch, "%s/kprobe-train-rank%" PRId64 ".kpt", directory, rank);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    struct process process = {.seed = (uint64_t)rank,
                              .rank = rank,
                              .now = START_NS,
                              .timed = true,
                              .next_switch = settings.first_window};
    kp_writer_init(&process.writer, kp_descriptor_sink, &descriptor, 0);
    add_properties(&process);
    add_definitions(&process);
    ADD(&process, KP_RECORD_SWITCH, kp_switch_record, 1, 0, 1,
        settings.windows ? KP_LEVEL_TIMED : KP_LEVEL_NODES);

    uint32_t range = string(&process, "step");
    kp_samples untraced = {0};
    for (int64_t step = 0; step < settings.steps; step++) {
        int64_t start = process.now - process.probe_ns;
        int64_t begun = process.now, middle = step - settings.steps / 2;
        run_step(&process, step);
        if (middle >= 0 && middle < settings.ranges)
            ADD(&process, KP_RECORD_RANGE, kp_range_record, (uint64_t)begun,
                (uint64_t)(process.now - begun), 1, range);
        if (settings.blocked && middle == 0)
            ADD(&process, KP_RECORD_CALL, kp_call_record, .start = START_NS,
                .duration = (uint64_t)process.now - START_NS, .thread = 3, .function = SYNC);
        KP_PUSH(untraced, process.now - process.probe_ns - start);
    }
    make_call(&process, (struct kp_call_record){.function = SYNC, .stream = 1, .python_stack = 50},
              KP_MAX(process.now, process.ready[0]) + LATENCY_NS);
    write_records(&process, true);
    ADD(&process, KP_RECORD_END, kp_end_record, (uint64_t)process.now);
    kp_writer_flush(&process.writer);

    /* Taking the probe off like this is right only for a step that the host holds up. */
    int64_t median = kp_median_of(&untraced);
    if (rank + 1 == settings.ranks)
        printf("{\"kernel_ns\": %" PRId64 ", \"untraced_step_ns\": %" PRId64 "}\n",
               process.kernel_ns, median);
    int error = process.writer.error;
    if (error)
        fprintf(stderr, "cannot write %s: %s\n", path, strerror(error));
    kp_writer_deinit(&process.writer);
    free(process.calls[0].items);
    free(process.calls[1].items);
    free(process.operations.items);
    close(descriptor);
    return error;
}

static bool apply(const char *word)
{
#define APPLY(name, fallback, meaning)                          \
    if (strncmp(word, #name "=", sizeof #name) == 0) {          \
        settings.name = strtoll(word + sizeof #name, NULL, 10); \
        return true;                                            \
    }
    SETTINGS(APPLY)
    return false;
}

int main(int argc, char **argv)
{
    bool understood = argc >= 2;
    for (int i = 2; i < argc; i++)
        understood &= apply(argv[i]);
    if (!understood || settings.devices < 1 || settings.devices > MOST_DEVICES) {
        fputs("usage: generate-trace DIRECTORY [SETTING=NUMBER]...\n", stderr);
#define EXPLAIN(name, fallback, meaning) \
    fprintf(stderr, "  %-18s %s\n", #name "=" #fallback, meaning);
        SETTINGS(EXPLAIN)
        return 2;
    }
    for (int64_t rank = 0; rank < settings.ranks; rank++)
        if (generate(argv[1], rank))
            return 1;
    return 0;
}
