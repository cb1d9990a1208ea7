/* Changing a database's bytes would mostly test SQLite. So the input is rows of 16 bytes, which go
 * into the tables of a sound export: a table's number, then a byte for each value. */
#include "tests/fuzz/harness.h"

#include "analyzer/util/memory.h"

#include <sqlite3.h>
#include <stdbool.h>
#include <string.h>

enum {
    ROW_SIZE = 16
};

#define OPERATION "start, end, globalPid, correlationId, deviceId, streamId"

static const struct {
    const char *name, *columns;
} tables[] = {
    {"CUPTI_ACTIVITY_KIND_RUNTIME",
     "start, end, globalTid, correlationId, nameId, returnValue, callchainId"},
    {"CUPTI_ACTIVITY_KIND_KERNEL",
     OPERATION ", demangledName, gridX, gridY, gridZ, blockX, blockY"},
    {"CUPTI_ACTIVITY_KIND_MEMCPY", OPERATION ", bytes, copyKind, srcKind, dstKind"},
    {"CUPTI_ACTIVITY_KIND_MEMSET", OPERATION ", bytes"},
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", OPERATION ", graphExecId"},
    {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", OPERATION ", eventId"},
    {"CUPTI_ACTIVITY_KIND_CUDA_EVENT", OPERATION ", eventId"},
    {"CUPTI_ACTIVITY_KIND_OVERHEAD", "start, end, globalTid, nameId"},
    {"NVTX_EVENTS", "start, end, globalTid, textId"},
    {"CUDA_CALLCHAINS", "id, symbol, module, unresolved, stackDepth"},
    {"TARGET_INFO_CUDA_STREAM", "processId, streamId, flag"},
    {"TARGET_INFO_GPU", "id, name, smCount, maxWarpsPerSm, threadsPerWarp"},
};

static const char strings[] =
    "CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value); INSERT INTO StringIds (value) VALUES "
    "('cudaLaunchKernel_v7000'), ('cuLaunchKernel'), ('cudaMemcpy'), ('cudaMemcpyAsync'), "
    "('cudaMemsetAsync'), ('cudaGraphLaunch'), ('cudaDeviceSynchronize'), "
    "('cudaStreamSynchronize'), ('cudaEventSynchronize'), ('cudaEventRecord'), "
    "('cudaStreamWaitEvent'), ('cudaEventQuery'), ('cudaStreamQuery'), ('cudaMalloc'), "
    "('cudaFree'), ('cudaMallocAsync'), ('cudaFreeAsync'), ('cuModuleLoadData'), "
    "('cudaStreamBeginCapture'), ('cudaStreamEndCapture'), ('cudaLaunchHostFunc'), "
    "('cudaEventElapsedTime'), ('cudaFuncGetAttributes'), ('Command Buffer Full'), "
    "('Lazy Function Loading'), ('ProfilerStep#1'), ('aten::mm, op_id = 1'), ('step 1'), "
    "('void a::kernel<1>(int)'), ('_Z1fv'), ('snode_reader_1'), (x'1bff'), ('')";

/* Most bytes are small values, so that ids meet. The rest are the edges. */
static void bind(sqlite3_stmt *row, int column, uint8_t byte, int64_t value)
{
    static const int64_t edges[] = {-1,        UINT32_MAX, INT64_MAX,      INT64_MIN,
                                    1LL << 48, 1LL << 24,  (1LL << 24) + 1};
    if (byte < 248)
        sqlite3_bind_int64(row, column, value);
    else if (byte < 255)
        sqlite3_bind_int64(row, column, edges[byte - 248]);
    else
        sqlite3_bind_null(row, column);
}

static sqlite3_stmt *create(sqlite3 *database, size_t table)
{
    KP_SCRATCH(scratch);
    const char *name = tables[table].name, *columns = tables[table].columns, *values = "?";
    for (const char *at = columns; (at = strchr(at + 1, ','));)
        values = kp_format(&scratch, "%s, ?", values);
    sqlite3_stmt *insert;
    sqlite3_exec(database, kp_format(&scratch, "CREATE TABLE %s (%s)", name, columns), 0, 0, 0);
    if (sqlite3_prepare_v2(database,
                           kp_format(&scratch, "INSERT INTO %s VALUES (%s)", name, values), -1,
                           &insert, NULL) != SQLITE_OK)
        abort();
    return insert;
}

/* Time moves on with each call, which takes the next correlation id. Other rows lie near both. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sqlite3 *database;
    sqlite3_stmt *inserts[KP_COUNT(tables)] = {0};
    sqlite3_open(":memory:", &database);
    sqlite3_exec(database, "PRAGMA page_size = 1024; BEGIN", NULL, NULL, NULL);
    sqlite3_exec(database, strings, NULL, NULL, NULL);
    int64_t now = 0, calls = 0;
    for (const uint8_t *row = data; row + ROW_SIZE <= data + size; row += ROW_SIZE) {
        size_t table = row[0] % KP_COUNT(tables);
        sqlite3_stmt *insert = inserts[table] = inserts[table] ?: create(database, table);
        int64_t start = now + (int64_t)(row[1] - 16) * row[1] * 40;
        int64_t end = start + (int64_t)row[2] * row[2] * 40;
        calls += table == 0;
        now = table == 0 ? end : now;
        bool timed = strncmp(tables[table].columns, "start", 5) == 0;
        for (int column = 1; column <= sqlite3_bind_parameter_count(insert); column++) {
            int64_t value = row[column] % 40;
            if (timed && column <= 2)
                value = column == 1 ? start : end;
            else if (column == 4 && strstr(tables[table].columns, "correlationId"))
                value = calls - value / 8;
            bind(insert, column, row[column], value);
        }
        sqlite3_step(insert);
        sqlite3_reset(insert);
    }
    for (size_t table = 0; table < KP_COUNT(tables); table++)
        sqlite3_finalize(inserts[table]);
    sqlite3_exec(database, "COMMIT", NULL, NULL, NULL);
    sqlite3_int64 length;
    uint8_t *bytes = kp_checked(sqlite3_serialize(database, "main", &length, 0));
    fuzz_file(bytes, (size_t)length);
    sqlite3_free(bytes);
    sqlite3_close(database);
    return 0;
}
