/* A notebook's cells have no files: IPython keeps their text in Python's linecache. It is fetched
 * by a pending call, which the main thread runs between two instructions, with the GIL. That only
 * looks things up, and so runs no Python code that a signal could interrupt. */
#include "preload/base/clock.h"
#include "preload/base/local.h"
#include "preload/base/symbols.h"
#include "preload/output/journal.h"
#include "preload/stacks/python/python.h"
#include "trace/literals.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_CELLS = 1 << 12,
    MOST_WAITING = 1 << 12, /* lines */
    MOST_CONSTRUCTS = 1 << 10,
    LONGEST_LINE = 1000,
};

typedef struct object object;

/* All of these are in the stable ABI. */
#define FUNCTIONS(F)                                             \
    F(int, Py_AddPendingCall, int (*)(void *), void *)           \
    F(int, PyGILState_Ensure, void)                              \
    F(void, PyGILState_Release, int)                             \
    F(object *, PySys_GetObject, const char *)                   \
    F(object *, PyObject_GetAttrString, object *, const char *)  \
    F(object *, PyMapping_GetItemString, object *, const char *) \
    F(object *, PySequence_GetItem, object *, ssize_t)           \
    F(object *, PyUnicode_FromString, const char *)              \
    F(object *, PyUnicode_Join, object *, object *)              \
    F(object *, PyUnicode_AsUTF8String, object *)                \
    F(char *, PyBytes_AsString, object *)                        \
    F(long, PyLong_AsLong, object *)                             \
    F(void, Py_DecRef, object *)                                 \
    F(void, PyErr_Clear, void)

#define DECLARE(result, name, ...) result (*(name))(__VA_ARGS__);
static struct {
    FUNCTIONS(DECLARE)
} api;
static bool is_usable = true;

struct cell {
    char *name;
    long number; /* as last told */
    uint32_t file;
    bool is_scanned;
};

/* Guards what follows it. Whoever holds it does not wait for the GIL. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cell cells[MOST_CELLS];
static struct {
    struct cell *cell;
    uint32_t line;
} waiting[MOST_WAITING];
static size_t cell_count, waiting_count;
static bool is_pending;

static void find_functions(void)
{
#define FIND(result, name, ...) \
    is_usable &= (api.name = (__typeof__(api.name))kp_probe_symbol(RTLD_DEFAULT, #name)) != NULL;
    FUNCTIONS(FIND)
}

/* These take their owner's reference, and pass NULL on. */
static object *instead_of(object *owner, object *part)
{
    api.PyErr_Clear();
    api.Py_DecRef(owner);
    return part;
}

static object *attribute(object *owner, const char *name)
{
    return instead_of(owner, owner ? api.PyObject_GetAttrString(owner, name) : NULL);
}

static object *entry(object *owner, const char *key)
{
    return instead_of(owner, owner ? api.PyMapping_GetItemString(owner, key) : NULL);
}

static object *module(const char *name)
{
    object *modules = api.PySys_GetObject("modules");
    return instead_of(NULL, modules ? api.PyMapping_GetItemString(modules, name) : NULL);
}

/* A cell that is run again keeps its name, and gets a new number. */
static void tell_number(struct cell *cell)
{
    object *shell = attribute(
        attribute(module("IPython.core.interactiveshell"), "InteractiveShell"), "_instance");
    object *count = entry(attribute(attribute(shell, "compile"), "_filename_map"), cell->name);
    long number = count ? api.PyLong_AsLong(count) : 0;
    instead_of(count, NULL);
    if (number > 0 && number != cell->number)
        kp_journal_property("cell", "%ld %s", cell->number = number, cell->name);
}

/* As bytes. */
static object *text_of(const struct cell *cell)
{
    object *kept = entry(attribute(module("linecache"), "cache"), cell->name);
    object *lines = instead_of(kept, kept ? api.PySequence_GetItem(kept, 2) : NULL);
    object *nothing = api.PyUnicode_FromString("");
    object *text = instead_of(lines, lines && nothing ? api.PyUnicode_Join(nothing, lines) : NULL);
    api.Py_DecRef(nothing);
    return instead_of(text, text ? api.PyUnicode_AsUTF8String(text) : NULL);
}

static void tell_line(const struct cell *cell, const char *text, uint32_t line)
{
    for (uint32_t at = 1; text && at < line; at++)
        if ((text = strchr(text, '\n')))
            text++;
    char *plain = text ? strndup(text, strcspn(text, "\r\n")) : NULL;
    /* IPython turns a magic into a call, whose last argument may be the whole cell. */
    char *magic = plain ? strstr(plain, "get_ipython().") : NULL;
    if (magic)
        *strchrnul(magic, ',') = 0;
    char *masked = plain ? kp_mask_literals(plain) : NULL;
    if (masked)
        kp_journal_property("cell_line", "%u %s\n%.*s", line, cell->name, LONGEST_LINE, masked);
    free(plain);
    free(masked);
}

static void scan(struct cell *cell, const char *text)
{
    static struct kp_construct_record constructs[MOST_CONSTRUCTS];
    size_t count = kp_python_find_constructs(text, strlen(text), constructs, MOST_CONSTRUCTS);
    for (struct kp_construct_record *each = constructs; each < constructs + count; each++) {
        each->file = cell->file;
        kp_journal_define(KP_RECORD_CONSTRUCT, each);
        if (each->kind == KP_CONSTRUCT_LOOP)
            tell_line(cell, text, each->line);
    }
    cell->is_scanned = true;
    tell_number(cell);
}

/* The collector may run inside a look-up, and a finalizer may then call the driver. */
static void tell(bool renumbers)
{
    bool was_busy = kp_local.busy;
    kp_local.busy = true;
    pthread_mutex_lock(&lock);
    is_pending = false;
    while (waiting_count) {
        __auto_type next = waiting[--waiting_count];
        pthread_mutex_unlock(&lock);
        object *bytes = text_of(next.cell);
        if (bytes && !next.cell->is_scanned)
            scan(next.cell, api.PyBytes_AsString(bytes));
        if (bytes)
            tell_line(next.cell, api.PyBytes_AsString(bytes), next.line);
        api.Py_DecRef(bytes);
        pthread_mutex_lock(&lock);
    }
    size_t count = renumbers ? cell_count : 0;
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < count; i++)
        tell_number(&cells[i]);
    kp_local.busy = was_busy;
}

static int run_pending(void *unused)
{
    (void)unused;
    uint64_t start = kp_now();
    if (kp_session_state == KP_RECORDING) {
        tell(false);
        kp_record_own_time(start);
    }
    return 0;
}

void kp_python_tell_cells(void)
{
    pthread_mutex_lock(&lock);
    bool has_any = cell_count;
    pthread_mutex_unlock(&lock);
    if (!has_any)
        return;
    int state = api.PyGILState_Ensure();
    tell(true);
    api.PyGILState_Release(state);
}

static struct cell *enrol(const char *name, uint32_t file)
{
    for (size_t i = cell_count; i--;)
        if (cells[i].file == file)
            return &cells[i];
    char *copy = cell_count < MOST_CELLS ? strdup(name) : NULL;
    if (!copy)
        return NULL;
    cells[cell_count] = (struct cell){copy, .file = file};
    return &cells[cell_count++];
}

bool kp_python_note_cell(const char *name, uint32_t file, uint32_t line)
{
    if (!kp_starts_with(name, "<ipython-input-") &&
        !(strstr(name, "/ipykernel_") && strspn(basename(name), "0123456789")))
        return false;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_functions);
    if (!is_usable || kp_interpreter.is_ending())
        return true;
    pthread_mutex_lock(&lock);
    struct cell *cell = waiting_count < MOST_WAITING ? enrol(name, file) : NULL;
    if (cell) {
        waiting[waiting_count].cell = cell;
        waiting[waiting_count++].line = line;
        is_pending = is_pending || api.Py_AddPendingCall(run_pending, NULL) == 0;
    }
    pthread_mutex_unlock(&lock);
    return true;
}
