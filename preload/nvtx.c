/* Records the program's NVTX ranges. NVTX loads this library itself, through
 * NVTX_INJECTION64_PATH, so it works in every mode and needs no CUPTI. */
#include "preload/id_cache.h"
#include "preload/journal.h"
#include "preload/level.h"
#include "preload/recorder.h"
#include "preload/session.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

enum {
    NAME_SIZE = 112,
    MAX_NESTING = 64,
    OPEN_RANGES = 1024
};

struct open_range {
    uint64_t start;
    const void *domain;
    char name[NAME_SIZE];
};

struct nesting {
    unsigned depth; /* may exceed what is stored */
    uint32_t thread;
    struct open_range ranges[MAX_NESTING];
};

static pthread_key_t nesting_key;

/* Ranges that may end on another thread. An id is a count, and its slot is that count's remainder.
 */
static struct {
    _Atomic uint64_t id;
    struct open_range range;
} unnested[OPEN_RANGES];

static void begin(struct open_range *range, const void *domain, const char *name)
{
    range->domain = domain;
    *(char *)mempcpy(range->name, name, strnlen(name, NAME_SIZE - 1)) = 0;
    range->start = kp_now();
}

static void finish(const struct open_range *range, uint32_t thread)
{
    if (kp_session_state != KP_RECORDING || kp_level == KP_LEVEL_PAUSED)
        return;
    int error = errno;
    struct kp_range_record record = {range->start, kp_now() - range->start, thread, 0};
    record.name = kp_journal_string(range->name);
    kp_journal_add(KP_RECORD_RANGE, &record, 1);
    errno = error;
}

/* Pushes and pops return what they do when no tool is attached. */
static int push(const void *domain, const char *name)
{
    int error = errno;
    struct nesting *nesting = pthread_getspecific(nesting_key);
    if (!nesting && (nesting = calloc(1, sizeof *nesting))) {
        nesting->thread = (uint32_t)gettid();
        pthread_setspecific(nesting_key, nesting);
    }
    if (nesting && nesting->depth++ < MAX_NESTING)
        begin(&nesting->ranges[nesting->depth - 1], domain, name ? name : "");
    errno = error;
    return NVTX_NO_PUSH_POP_TRACKING;
}

/* Each domain nests by itself, so the range to end need not be the last one pushed. */
static int pop_in_domain(nvtxDomainHandle_t domain)
{
    struct nesting *nesting = pthread_getspecific(nesting_key);
    if (nesting && nesting->depth > MAX_NESTING) {
        nesting->depth--;
        return NVTX_NO_PUSH_POP_TRACKING;
    }
    for (unsigned i = nesting ? nesting->depth : 0; i--;) {
        struct open_range *range = &nesting->ranges[i];
        if (range->domain == domain) {
            finish(range, nesting->thread);
            memmove(range, range + 1, (--nesting->depth - i) * sizeof *range);
            break;
        }
    }
    return NVTX_NO_PUSH_POP_TRACKING;
}

static nvtxRangeId_t start_named(const char *name)
{
    static _Atomic uint64_t last_id;
    uint64_t id = ++last_id;
    unnested[id % OPEN_RANGES].id = id;
    begin(&unnested[id % OPEN_RANGES].range, NULL, name ? name : "");
    return id;
}

static void end(nvtxRangeId_t id)
{
    struct open_range range = unnested[id % OPEN_RANGES].range;
    if (id && atomic_compare_exchange_strong(&unnested[id % OPEN_RANGES].id, &id, 0))
        finish(&range, (uint32_t)gettid());
}

/* A registered string's handle is our copy of it, so it reads like a plain one. */
static const char *name_of(const nvtxEventAttributes_t *attributes)
{
    return attributes && (attributes->messageType == NVTX_MESSAGE_TYPE_ASCII ||
                          attributes->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
               ? attributes->message.ascii
               : NULL;
}

static int push_named(const char *name)
{
    return push(NULL, name);
}

static int push_described(const nvtxEventAttributes_t *attributes)
{
    return push(NULL, name_of(attributes));
}

static int push_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    return push(domain, name_of(attributes));
}

static int pop(void)
{
    return pop_in_domain(NULL);
}

static nvtxRangeId_t start_described(const nvtxEventAttributes_t *attributes)
{
    return start_named(name_of(attributes));
}

static nvtxRangeId_t start_in_domain(nvtxDomainHandle_t domain,
                                     const nvtxEventAttributes_t *attributes)
{
    (void)domain;
    return start_described(attributes);
}

static void end_in_domain(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    (void)domain;
    end(id);
}

static char *register_string(nvtxDomainHandle_t domain, const char *text)
{
    (void)domain;
    return text ? strndup(text, NAME_SIZE) : NULL;
}

/* A handle is only ever compared. XLA takes a handle for its domain as the sign to annotate every
 * operation, which would slow the program, so it gets none. */
static void *create_domain(const char *name)
{
    return name && strcmp(name, "TSL") != 0 ? (void *)(kp_hash_bytes(0, name, strlen(name)) | 1)
                                            : 0;
}

static const struct {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} handlers[] = {
    {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, (kp_entry *)push_named},
    {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushEx, (kp_entry *)push_described},
    {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, (kp_entry *)pop},
    {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartA, (kp_entry *)start_named},
    {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartEx, (kp_entry *)start_described},
    {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeEnd, (kp_entry *)end},
    {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx, (kp_entry *)push_in_domain},
    {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePop, (kp_entry *)pop_in_domain},
    {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangeStartEx, (kp_entry *)start_in_domain},
    {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangeEnd, (kp_entry *)end_in_domain},
    {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringA, (kp_entry *)register_string},
    {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainCreateA, (kp_entry *)create_domain},
};

static bool has_key;

static void create_key(void)
{
    has_key = pthread_key_create(&nesting_key, free) == 0;
}

KP_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

/* Called once by each library that has a copy of NVTX. Returning 0 turns that copy off. */
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    if (!callbacks || !has_key || kp_session_state == KP_STOPPED)
        return 0;
    for (size_t i = 0; i < sizeof handlers / sizeof *handlers; i++) {
        NvtxFunctionTable table;
        unsigned size;
        if (callbacks->GetModuleFunctionTable(handlers[i].module, &table, &size) &&
            handlers[i].id < size && table[handlers[i].id])
            *table[handlers[i].id] = handlers[i].function;
    }
    return 1;
}
