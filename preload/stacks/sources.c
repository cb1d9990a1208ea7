#include "preload/stacks/sources.h"

#include "preload/base/own_files.h"
#include "preload/base/worker.h"
#include "preload/output/journal.h"
#include "preload/stacks/runtime.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_SOURCES = 1 << 12,
    MOST_WAITING = 1 << 14, /* lines */
    LARGEST_SOURCE_BYTES = 4 << 20,
    MOST_CONSTRUCTS = 1 << 14, /* in one file */
    /* The first files, among which the program's own tend to be, stay when the store is full. */
    LASTING_CONSTRUCTS = 1 << 14,
    STORED_CONSTRUCTS = LASTING_CONSTRUCTS + 2 * MOST_CONSTRUCTS,
    ROUND_NS = 100 * 1000 * 1000,
    LIMIT_SECONDS = 2,
    NOT_READ = MOST_SOURCES + 1, /* in place of a source's number */
};

struct source {
    uint64_t key; /* of its name */
    char *path;
    uint64_t size, modified;

    bool is_scanned; /* from here on, for the worker alone */
    uint32_t first, count;
};

struct source_line {
    uint32_t source, file, line;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for adding to these two */
static struct source sources[MOST_SOURCES];
static struct source_line waiting[MOST_WAITING];
static _Atomic uint32_t source_count, added, done;

static struct kp_construct_record store[STORED_CONSTRUCTS];
static uint32_t stored;

static uint64_t modified_at(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

static bool is_unchanged(const struct source *source)
{
    struct stat status;
    return stat(source->path, &status) == 0 && S_ISREG(status.st_mode) &&
           (uint64_t)status.st_size == source->size && modified_at(&status) == source->modified;
}

/* Merely opening a device can have effects, so look first. The calls are raw, since a sanitizer
 * would confuse our descriptors with the program's. */
static bool read_text(const struct source *source, char *text)
{
    long file = is_unchanged(source) ? syscall(SYS_openat, AT_FDCWD, source->path,
                                               O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
                                     : -1;
    if (file < 0)
        return false;
    uint64_t size = 0;
    for (long part; size < source->size && (part = syscall(SYS_pread64, file, text + size,
                                                           source->size - size, size)) > 0;)
        size += (uint64_t)part;
    syscall(SYS_close, file);
    return size == source->size && is_unchanged(source);
}

static void make_room(void)
{
    stored = 0;
    for (struct source *source = sources, *end = sources + source_count; source < end; source++) {
        if (source->first + source->count > LASTING_CONSTRUCTS)
            source->is_scanned = false;
        else if (source->is_scanned && source->first + source->count > stored)
            stored = source->first + source->count;
    }
}

/* It takes nothing from malloc, whose lock an interrupted thread may hold when the trace ends. */
static void scan(struct source *source)
{
    if (stored + MOST_CONSTRUCTS > STORED_CONSTRUCTS)
        make_room();
    source->is_scanned = true;
    source->first = source->count = 0;
    char *text =
        mmap(NULL, source->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (text == MAP_FAILED)
        return;
    if (read_text(source, text))
        source->count = (uint32_t)kp_interpreter.runtime->find_constructs(
            text, source->size, store + stored, MOST_CONSTRUCTS);
    munmap(text, source->size);
    source->first = source->count ? stored : 0;
    stored += source->count;
}

static void write_constructs(struct source_line place)
{
    struct source *source = &sources[place.source - 1];
    if (!source->is_scanned)
        scan(source);
    for (uint32_t i = source->first; i < source->first + source->count; i++) {
        struct kp_construct_record *construct = &store[i];
        /* The id marks it as written. */
        if (construct->file || place.line < construct->line || place.line >= construct->next)
            continue;
        construct->file = place.file;
        kp_journal_define(KP_RECORD_CONSTRUCT, construct);
    }
}

static struct kp_worker worker;

static void run_round(bool last)
{
    (void)last;
    if (!worker.finished)
        kp_take_own_files();
    for (; done != added; done++)
        write_constructs(waiting[done % MOST_WAITING]);
}

static struct kp_worker worker = {
    .name = "kprobe-source", .period_ns = ROUND_NS, .round = run_round, .has_own_files = true};

static atomic_bool is_started;

void kp_sources_start(void)
{
    is_started = kp_worker_start(&worker);
}

void kp_sources_catch_up(void)
{
    if (is_started && done != added)
        kp_worker_await(&worker, LIMIT_SECONDS);
}

/* The journal forgets, and a file must still be held to what it was at first. */
static uint32_t enrol(const char *name, const char *path, const struct kp_source_record *record)
{
    uint64_t key = kp_hash_bytes(KP_KEY_SOURCE, name, strlen(name));
    char *copy = record->size <= LARGEST_SOURCE_BYTES ? strdup(path) : NULL;
    pthread_mutex_lock(&lock);
    uint32_t index = 0, count = source_count;
    while (index < count && sources[index].key != key)
        index++;
    if (index == count && count < MOST_SOURCES && copy) {
        sources[index] = (struct source){key, copy, record->size, record->modified};
        source_count = ++count;
        copy = NULL;
    }
    pthread_mutex_unlock(&lock);
    free(copy);
    return index < count ? index + 1 : NOT_READ;
}

/* Returns its number, from 1. */
static uint32_t describe(const char *name, uint32_t file)
{
    struct stat status;
    if (stat(name, &status) != 0 || !S_ISREG(status.st_mode))
        return NOT_READ;
    char *resolved = *name == '/' ? NULL : realpath(name, NULL);
    struct kp_source_record record = {
        .size = (uint64_t)status.st_size,
        .modified = modified_at(&status),
        .file = file,
        .path = *name == '/' ? file : kp_journal_string(resolved),
    };
    uint32_t number = NOT_READ;
    if (record.path) {
        kp_journal_add(KP_RECORD_SOURCE, &record, 1);
        number = enrol(name, resolved ? resolved : name, &record);
    }
    free(resolved);
    return number;
}

static bool hand_over(struct source_line place)
{
    pthread_mutex_lock(&lock);
    uint32_t backlog = added - done;
    if (backlog < MOST_WAITING) {
        waiting[added % MOST_WAITING] = place;
        added++;
    }
    pthread_mutex_unlock(&lock);
    if (backlog == MOST_WAITING / 4)
        kp_worker_wake(&worker);
    return backlog < MOST_WAITING;
}

void kp_note_source_line(const char *name, uint32_t file, uint32_t line)
{
    uint64_t file_key = kp_hash(KP_KEY_SOURCE, file), line_key = kp_hash(file_key, line);
    if (!file || kp_journal_recall(line_key))
        return;
    if (kp_has_interpreter() && kp_interpreter.runtime->note_text(name, file, line)) {
        kp_journal_remember(line_key, NOT_READ);
        return;
    }
    uint32_t source = kp_journal_recall(file_key);
    if (!source)
        kp_journal_remember(file_key, source = describe(name, file));
    if (source != NOT_READ && kp_has_interpreter() &&
        hand_over((struct source_line){source, file, line}))
        kp_journal_remember(line_key, source);
}
