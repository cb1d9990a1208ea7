#include "analyzer/load/import/nsight.h"

#include "analyzer/load/import/nsight_rows.h"
#include "analyzer/util/text.h"

static struct kp_operation *add_operation(struct importer *importer, enum kp_operation_kind kind)
{
    return KP_PUSH(importer->builder->timeline->operations,
                   (struct kp_operation){.start = time_in(importer, START),
                                         .end = time_in(importer, END),
                                         .correlation = count(importer, CORRELATION),
                                         .device = count(importer, DEVICE),
                                         .queue = count(importer, STREAM),
                                         .kind = kind});
}

static void read_kernels(struct importer *importer)
{
    enum {
        NAMES = OPERATION_REST,
        GRID = NAMES + 3,
        BLOCK = GRID + 3,
        SHARED = BLOCK + 3,
        REGISTERS = SHARED + 2
    };
    EACH_ROW (importer, ACTIVITY(KERNEL),
              OPERATION_COLUMNS "mangledName? demangledName? shortName? gridX? gridY? gridZ? "
                                "blockX? blockY? blockZ? staticSharedMemory? dynamicSharedMemory? "
                                "registersPerThread?",
              "") {
        struct kp_shape shape = {
            .shared_bytes = count(importer, SHARED) + count(importer, SHARED + 1),
            .registers = count(importer, REGISTERS),
        };
        for (int i = 0; i < 3; i++) {
            shape.name = shape.name ? shape.name : string(importer, NAMES + i);
            shape.grid[i] = count(importer, GRID + i);
            shape.block[i] = count(importer, BLOCK + i);
        }
        add_operation(importer, KP_OPERATION_KERNEL)->shape =
            kp_import_shape(importer->builder, shape);
    }
}

static void read_copies(struct importer *importer)
{
    enum {
        BYTES = OPERATION_REST,
        KIND,
        SOURCE,
        DESTINATION,
        PAGEABLE = 0,
        MIGRATION_UP = 11, /* these are values of copyKind */
        MIGRATION_DOWN,
        MIGRATION_ACROSS,
    };
    static const uint16_t directions[] = {
        [1] = KP_FROM_HOST,
        [2] = KP_TO_HOST,
        [3] = KP_FROM_HOST,
        [4] = KP_TO_HOST,
        [9] = KP_FROM_HOST | KP_TO_HOST,
    };
    EACH_ROW (importer, ACTIVITY(MEMCPY), OPERATION_COLUMNS "bytes? copyKind? srcKind? dstKind?",
              "") {
        uint32_t kind = count(importer, KIND);
        uint64_t bytes = (uint64_t)KP_MAX(integer(importer, BYTES), 0);
        if (kind >= MIGRATION_UP && kind <= MIGRATION_ACROSS) {
            KP_PUSH(importer->builder->timeline->migrations,
                    (struct kp_migration){time_in(importer, START), time_in(importer, END), bytes,
                                          kind == MIGRATION_DOWN});
            continue;
        }
        struct kp_operation *copy = add_operation(importer, KP_OPERATION_COPY);
        copy->bytes = bytes;
        copy->flags = kind < KP_COUNT(directions) ? directions[kind] : 0;
        int host = copy->flags & KP_TO_HOST ? DESTINATION : SOURCE;
        if (copy->flags && (is_null(importer, host) || integer(importer, host) != PAGEABLE))
            copy->flags |= KP_PINNED;
    }
    EACH_ROW (importer, ACTIVITY(MEMSET), OPERATION_COLUMNS "bytes?", "")
        add_operation(importer, KP_OPERATION_MEMSET)->bytes =
            (uint64_t)KP_MAX(integer(importer, BYTES), 0);
}

static void read_graphs(struct importer *importer)
{
    struct kp_timeline *timeline = importer->builder->timeline;
    size_t before = timeline->operations.count;
    EACH_ROW (importer, ACTIVITY(GRAPH_TRACE), OPERATION_COLUMNS "graphExecId?", "") {
        add_operation(importer, KP_OPERATION_GRAPH);
        KP_PUSH(importer->builder->call_notes,
                (struct kp_call_note){count(importer, CORRELATION), 0,
                                      count(importer, OPERATION_REST)});
    }
    if (timeline->operations.count > before)
        kp_add_warning(timeline, "whole-graphs",
                       "graphs were traced whole: they are in the ledger, but their kernels are in "
                       "no count or total; to see those, profile with --cuda-graph-trace=node");
}

static void read_calls(struct importer *importer)
{
    enum {
        NAME = CORRELATION + 1,
        RESULT,
        CHAIN
    };
    EACH_ROW (importer, ACTIVITY(RUNTIME),
              HOST_COLUMNS "correlationId? nameId returnValue? callchainId?", "") {
        const char *name = string(importer, NAME);
        struct kp_call *call = kp_import_call(importer->builder, name ? name : "",
                                              occasion_of(importer), count(importer, CORRELATION));
        call->failed = integer(importer, RESULT) != 0;
        if (!is_null(importer, CHAIN))
            call->native_stack =
                kp_map_get(&importer->stack_of_chain, (uint64_t)integer(importer, CHAIN));
    }
    EACH_ROW (importer, ACTIVITY(OVERHEAD), HOST_COLUMNS "nameId?", "") {
        const char *name = string(importer, HOST_REST);
        kp_import_overhead(importer->builder, name ? name : "", occasion_of(importer));
    }
}

static void read_wait_notes(struct importer *importer, const char *table)
{
    EACH_ROW (importer, table, "globalPid? start? end? correlationId? deviceId? streamId? eventId?",
              "") {
        uint32_t queue = count(importer, STREAM), event = count(importer, OPERATION_REST);
        struct kp_call_note note = {count(importer, CORRELATION), 0, event == KP_NONE ? 0 : event};
        if (queue != KP_NONE && !is_null(importer, STREAM))
            note.stream = kp_import_stream(importer->builder, count(importer, DEVICE), queue);
        KP_PUSH(importer->builder->call_notes, note);
    }
}

/* The flag is 1 for a stream that synchronises with the legacy default stream, 3 for that one. */
static void read_stream_kinds(struct importer *importer)
{
    KP_SCRATCH_MAP(flags);
    EACH_ROW (importer, "TARGET_INFO_CUDA_STREAM", "globalPid? processId? streamId flag?", "")
        if (count(importer, 1) == importer->process)
            kp_map_put(&flags, count(importer, 2), count(importer, 3) ? count(importer, 3) : 2);
    struct kp_timeline *timeline = importer->builder->timeline;
    KP_EACH (operation, timeline->operations)
        kp_import_stream(importer->builder, operation->device, operation->queue);
    for (size_t i = 1; i < timeline->streams.count; i++) {
        uint32_t flag = kp_map_get(&flags, timeline->streams.items[i].handle);
        if (flag == 1 || flag == 3)
            timeline->streams.items[i].kind = flag == 1 ? KP_STREAM_BLOCKING : KP_STREAM_LEGACY;
    }
}

/* CUDA_VISIBLE_DEVICES gives each process its own numbers for the machine's GPUs. */
static void read_devices(struct importer *importer)
{
    KP_SCRATCH_MAP(ordinals);
    struct kp_timeline *timeline = importer->builder->timeline;
    EACH_ROW (importer, "TARGET_INFO_CUDA_DEVICE", "globalPid? pid? gpuId? cudaId?", "")
        if (count(importer, 1) == importer->process && !is_null(importer, 2))
            kp_map_put(&ordinals, count(importer, 2), count(importer, 3) % INT32_MAX + 1);
    EACH_ROW (importer, "TARGET_INFO_GPU",
              "globalPid? id name? smCount? maxWarpsPerSm? threadsPerWarp?", "")
        KP_PUSH(timeline->devices,
                (struct kp_device){kp_intern(timeline, text(importer, 2) ? text(importer, 2) : ""),
                                   ordinals.count ? kp_map_get(&ordinals, count(importer, 1)) - 1
                                                  : count(importer, 1),
                                   count(importer, 3), count(importer, 4) * count(importer, 5),
                                   count(importer, 5)});
}

/* An export's times count from the start of its session. */
static void read_epoch(struct importer *importer)
{
    EACH_ROW (importer, "TARGET_INFO_SESSION_START_TIME", "globalPid? utcEpochNs?", "")
        importer->builder->timeline->epoch = integer(importer, 1) % (KP_FARTHEST_TIME / 2);
}

/* The command line is known only for the program that nsys started. */
static void read_command(struct importer *importer, bool is_only_process)
{
    KP_SCRATCH(scratch);
    struct kp_builder *builder = importer->builder;
    if (importer->process == KP_NONE)
        return;
    kp_import_property(builder, "pid", kp_format(&scratch, "%u", importer->process));
    size_t before = builder->timeline->properties.count;
    if (is_only_process)
        EACH_ROW (importer, "META_DATA_CAPTURE", "globalPid? value",
                  "WHERE name = 'PROCESS_0:COMMAND' OR name GLOB 'PROCESS_0:ARGUMENT_*'")
            kp_import_property(builder, "argument", text(importer, 1));
    EACH_ROW (importer, "PROCESSES", "globalPid? name?", "")
        if (!is_null(importer, OWNER) && builder->timeline->properties.count == before)
            kp_import_property(builder, "argument", text(importer, 1));
}

static int compare_ids(const void *left, const void *right)
{
    return KP_ORDER(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Launchers such as torchrun make a few calls and no work. They count if nothing else does. */
static kp_process_ids list_processes(struct kp_export *export)
{
    static const char *const tables[] = {ACTIVITY(KERNEL), ACTIVITY(MEMCPY), ACTIVITY(MEMSET),
                                         ACTIVITY(GRAPH_TRACE), ACTIVITY(RUNTIME)};
    KP_SCRATCH_MAP(seen);
    kp_process_ids ids = {0};
    for (size_t i = 0; i < KP_COUNT(tables); i++) {
        bool has_calls = i + 1 == KP_COUNT(tables);
        if (has_calls && ids.count)
            break;
        sqlite3_stmt *rows =
            kp_select(export, tables[i], has_calls ? "globalTid?" : "globalPid?", "");
        while (kp_next_row(export, rows))
            if (sqlite3_column_type(rows, OWNER) != SQLITE_NULL &&
                kp_map_number(&seen, process_of(rows)) > ids.count)
                KP_PUSH(ids, process_of(rows));
    }
    KP_SORT(ids, compare_ids);
    kp_pool_adopt(export->pool, ids.items);
    return ids;
}

struct kp_examination kp_examine_database(const char *file, struct kp_pool *pool)
{
    KP_CLEANUP(kp_close_export) struct kp_export export;
    kp_open_export(&export, file, pool);
    kp_process_ids ids = list_processes(&export);
    return (struct kp_examination){export.relevance, export.problem,
                                   export.problem ? (kp_process_ids){0} : ids};
}

static void choose_process(struct importer *importer, kp_process_ids ids)
{
    if (importer->process == KP_NONE && ids.count <= 1) {
        importer->process = ids.count ? ids.items[0] : KP_NONE;
        return;
    }
    struct kp_pool *pool = importer->export.pool;
    const char *choices = "";
    for (size_t i = 0; i < ids.count; i++) {
        if (ids.items[i] == importer->process)
            return;
        if (i < 16)
            choices = kp_format(pool, "%s %u", choices, ids.items[i]);
    }
    kp_refuse(importer->builder, "name one process, as FILE#PID; %s used a GPU:%s",
              kp_quantity(pool, ids.count, "process"), choices);
}

void kp_read_nsight(struct kp_builder *builder, uint32_t process)
{
    struct importer importer = {.builder = builder, .process = process};
    builder->timeline->tool = "Nsight Systems";
    kp_open_export(&importer.export, builder->timeline->file, &builder->timeline->pool);
    kp_process_ids ids = list_processes(&importer.export);
    choose_process(&importer, ids);
    read_command(&importer, ids.count == 1);
    read_epoch(&importer);
    read_devices(&importer);
    read_kernels(&importer);
    read_copies(&importer);
    read_graphs(&importer);
    kp_read_call_chains(&importer);
    read_calls(&importer);
    read_wait_notes(&importer, ACTIVITY(SYNCHRONIZATION));
    read_wait_notes(&importer, ACTIVITY(CUDA_EVENT));
    kp_read_nvtx(&importer);
    read_stream_kinds(&importer);

    if (importer.export.problem)
        builder->problem = importer.export.problem;
    else if (!ids.count && !kp_has_cuda_tables(&importer.export))
        kp_add_warning(builder->timeline, "no-cuda-data",
                       "this export has no CUDA data. If the program uses CUDA, profile it again "
                       "with `nsys profile --trace=cuda,nvtx`; `kprobe run` also records OpenCL, "
                       "Vulkan and OpenGL");
    kp_close_export(&importer.export);
    kp_map_deinit(&importer.string_numbers);
    kp_map_deinit(&importer.stack_of_chain);
    free(importer.strings.items);
}
