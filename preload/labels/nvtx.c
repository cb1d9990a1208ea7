/* Records the program's NVTX ranges. NVTX loads this library itself, through
 * NVTX_INJECTION64_PATH, so it works in every mode and needs no CUPTI. */
#include "preload/base/clock.h"
#include "preload/base/id_cache.h"
#include "preload/base/local.h"
#include "preload/core/backend.h"
#include "preload/core/level.h"
#include "preload/labels/ranges.h"
#include "preload/output/journal.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

enum {
    NAME_SIZE = 112,
    MAX_NESTING = 4096,
    LASTING_SLOTS = 1 << 14,
    MOST_LASTING = LASTING_SLOTS / 4 * 3, /* keeps the search for a free slot short */
    SPARE_SLOTS = 1024,
};

struct open_range {
    uint64_t start;
    const void *domain;
    char name[NAME_SIZE];
};

struct nesting {
    unsigned depth, room; /* the depth may exceed what there is room for */
    uint32_t thread;
    struct open_range ranges[];
};

static pthread_key_t nesting_key;

/* Ranges that may end on another thread. An id is a count, whose remainder is its slot; a count
 * whose slot is taken is skipped. A program that never ends its ranges fills the lasting slots, and
 * later ranges then take turns in the spare ones. There is no lock, which a fork could leave held.
 */
static struct slot {
    _Atomic uint64_t id;
    struct open_range range;
} lasting[LASTING_SLOTS], spare[SPARE_SLOTS];
static _Atomic unsigned lasting_count;
static const uint64_t spare_bit = (uint64_t)1 << 62;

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

/* The thread's stack, with room for one more range if that can be had. */
static struct nesting *make_room(void)
{
    struct nesting *nesting = pthread_getspecific(nesting_key);
    if (nesting && (nesting->depth != nesting->room || nesting->room == MAX_NESTING))
        return nesting;
    unsigned room = nesting ? 2 * nesting->room : 8;
    struct nesting *larger = realloc(nesting, sizeof *nesting + room * sizeof *nesting->ranges);
    if (!larger)
        return nesting;
    if (!nesting)
        *larger = (struct nesting){.thread = (uint32_t)gettid()};
    larger->room = room;
    pthread_setspecific(nesting_key, larger);
    return larger;
}

/* Pushes and pops return what they do when no tool is attached. */
static int push(const void *domain, const char *name)
{
    int error = errno;
    struct nesting *nesting = make_room();
    if (nesting && nesting->depth++ < nesting->room)
        begin(&nesting->ranges[nesting->depth - 1], domain, name ? name : "");
    errno = error;
    return NVTX_NO_PUSH_POP_TRACKING;
}

/* Each domain nests by itself, so the range to end need not be the last one pushed. */
static int pop_in_domain(nvtxDomainHandle_t domain)
{
    struct nesting *nesting = pthread_getspecific(nesting_key);
    if (nesting && nesting->depth > nesting->room) {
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

static struct slot *slot_of(uint64_t id)
{
    return id & spare_bit ? &spare[id % SPARE_SLOTS] : &lasting[id % LASTING_SLOTS];
}

static nvtxRangeId_t start_named(const char *name)
{
    static _Atomic uint64_t last_id;
    uint64_t id = ++last_id;
    if (++lasting_count <= MOST_LASTING) {
        while (!atomic_compare_exchange_strong(&slot_of(id)->id, &(uint64_t){0}, id))
            id = ++last_id;
    } else {
        lasting_count--;
        id |= spare_bit;
        slot_of(id)->id = id;
    }
    begin(&slot_of(id)->range, NULL, name ? name : "");
    return id;
}

static void end(nvtxRangeId_t id)
{
    struct open_range range = slot_of(id)->range;
    uint64_t found = id;
    if (id && atomic_compare_exchange_strong(&slot_of(id)->id, &found, 0)) {
        lasting_count -= !(id & spare_bit);
        finish(&range, (uint32_t)gettid());
    } else if (id & spare_bit && kp_session_state == KP_RECORDING) {
        kp_journal_count_drops(1);
    }
}

/* As UTF-8 whatever the locale, and cut between characters. `room` holds NAME_SIZE bytes. */
static const char *narrow(const wchar_t *text, char *room)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    char *out = room;
    for (; text && *text; text++) {
        uint32_t code = (uint32_t)*text;
        if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
            code = 0xfffd;
        int more = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
        if (out + more + 1 >= room + NAME_SIZE)
            break;
        *out++ = (char)(leads[more] | code >> 6 * more);
        while (more--)
            *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    *out = 0;
    return text ? room : NULL;
}

/* A registered string's handle is our copy of it, so it reads like a plain one. */
static const char *name_of(const nvtxEventAttributes_t *attributes, char *room)
{
    switch (attributes ? attributes->messageType : NVTX_MESSAGE_UNKNOWN) {
    case NVTX_MESSAGE_TYPE_ASCII:
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return attributes->message.ascii;
    case NVTX_MESSAGE_TYPE_UNICODE:
        return narrow(attributes->message.unicode, room);
    default:
        return NULL;
    }
}

static int push_named(const char *name)
{
    return push(NULL, name);
}

static int push_wide(const wchar_t *name)
{
    char room[NAME_SIZE];
    return push(NULL, narrow(name, room));
}

static int push_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    char room[NAME_SIZE];
    return push(domain, name_of(attributes, room));
}

static int push_described(const nvtxEventAttributes_t *attributes)
{
    return push_in_domain(NULL, attributes);
}

static int pop(void)
{
    return pop_in_domain(NULL);
}

static nvtxRangeId_t start_wide(const wchar_t *name)
{
    char room[NAME_SIZE];
    return start_named(narrow(name, room));
}

static nvtxRangeId_t start_described(const nvtxEventAttributes_t *attributes)
{
    char room[NAME_SIZE];
    return start_named(name_of(attributes, room));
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

static char *register_wide_string(nvtxDomainHandle_t domain, const wchar_t *text)
{
    char room[NAME_SIZE];
    return register_string(domain, narrow(text, room));
}

/* A handle is only ever compared. XLA takes a handle for its domain as the sign to annotate every
 * operation, which would slow the program, so it gets none. */
static void *create_domain(const char *name)
{
    return name && strcmp(name, "TSL") != 0 ? (void *)(kp_hash_bytes(0, name, strlen(name)) | 1)
                                            : 0;
}

static void *create_wide_domain(const wchar_t *name)
{
    char room[NAME_SIZE] = "";
    return create_domain(narrow(name, room));
}

static const struct {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} handlers[] = {
    {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, (kp_entry *)push_named},
    {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushW, (kp_entry *)push_wide},
    {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushEx, (kp_entry *)push_described},
    {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, (kp_entry *)pop},
    {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartA, (kp_entry *)start_named},
    {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartW, (kp_entry *)start_wide},
    {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeStartEx, (kp_entry *)start_described},
    {NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangeEnd, (kp_entry *)end},
    {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx, (kp_entry *)push_in_domain},
    {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePop, (kp_entry *)pop_in_domain},
    {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangeStartEx, (kp_entry *)start_in_domain},
    {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangeEnd, (kp_entry *)end_in_domain},
    {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringA, (kp_entry *)register_string},
    {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringW, (kp_entry *)register_wide_string},
    {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainCreateA, (kp_entry *)create_domain},
    {NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainCreateW, (kp_entry *)create_wide_domain},
};

static bool has_key;

static void create_key(void)
{
    has_key = pthread_key_create(&nesting_key, free) == 0;
}

static bool can_nest(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    return has_key;
}

void kp_push_range(const void *owner, const char *name)
{
    if (can_nest())
        push(owner, name);
}

void kp_pop_range(const void *owner)
{
    if (can_nest())
        pop_in_domain((nvtxDomainHandle_t)owner);
}

KP_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

/* Called once by each library that has a copy of NVTX. Returning 0 turns that copy off. */
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    if (!callbacks || !can_nest() || kp_session_state == KP_STOPPED)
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

static void prepare(const char *library)
{
    kp_claim_variable("NVTX_INJECTION64_PATH", library);
}

struct kp_backend kp_nvtx_backend = {.prepare = prepare};
