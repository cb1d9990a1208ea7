#include "analyzer/load/symbols.h"

#include "analyzer/load/constructs/constructs.h"
#include "analyzer/load/tail_calls.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};

/* A place in one module's code. Any number of frames may share it. */
struct place {
    Dwarf_Addr address;
    const char *symbol; /* libdw's */
    GElf_Sym entry;
    Dwarf_Die *unit;
    Dwarf_Addr bias; /* of the unit's addresses */
    uint32_t first_position, position_count;
    const char *callee; /* that its call names; interned */
};

/* In order of address, so that one pass over a module's symbols or units serves them all. */
typedef KP_ARRAY(struct place) place_list;

struct unresolved {
    uint32_t module, frame;
    Dwarf_Addr address;
};

struct resolver {
    struct kp_timeline *timeline;
    const struct kp_callee **callees; /* by frame */
    struct kp_pool *pool;
};

static bool has_build_id(Dwfl_Module *elf, const char *wanted)
{
    const unsigned char *bytes;
    GElf_Addr address;
    int size = dwfl_module_build_id(elf, &bytes, &address);
    if (size <= 0 || strlen(wanted) != 2 * (size_t)size)
        return false;
    for (int i = 0; i < size; i++, wanted += 2) {
        char hex[3];
        snprintf(hex, sizeof hex, "%02x", bytes[i]);
        if (memcmp(hex, wanted, 2) != 0)
            return false;
    }
    return true;
}

static bool has_same_time(const struct stat *status, const struct kp_module *module)
{
    return (uint64_t)status->st_mtim.tv_sec == module->modified &&
           (!module->nanoseconds || status->st_mtim.tv_nsec == module->nanoseconds);
}

/* The path comes from the trace, so it may name a pipe or a device. */
static Dwfl_Module *open_module(Dwfl *session, const struct kp_module *module)
{
    struct stat status;
    if (stat(module->path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    Dwfl_Module *elf = dwfl_report_elf(session, module->path, module->path, -1, 0, true);
    dwfl_report_end(session, NULL, NULL);
    bool same = elf && (*module->build_id ? has_build_id(elf, module->build_id)
                                          : has_same_time(&status, module));
    return same ? elf : NULL;
}

static struct place *first_from(const place_list *places, Dwarf_Addr address)
{
    size_t low = 0, high = places->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (places->items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return places->items + low;
}

#define EACH_PLACE_IN(place, places, start, end)             \
    for (struct place * (place) = first_from(places, start); \
         (place) < (places)->items + (places)->count && (place)->address < (end); (place)++)

static int visibility(const GElf_Sym *entry)
{
    int binding = GELF_ST_BIND(entry->st_info);
    return binding == STB_GLOBAL ? 2 : binding == STB_WEAK;
}

/* The innermost symbol wins. Of aliases, `read` is better known than `__libc_read`. */
static bool is_better(const char *name, const GElf_Sym *entry, const struct place *place)
{
    if (!place->symbol || entry->st_value != place->entry.st_value)
        return !place->symbol || entry->st_value > place->entry.st_value;
    size_t marks = strspn(name, "_"), others = strspn(place->symbol, "_");
    return marks != others ? marks < others : visibility(entry) > visibility(&place->entry);
}

/* libdw's own look-up reads the whole table for each address. With only dynamic symbols, most code
 * lies in none, and must not take the name of the one before it. */
static void find_symbols(Dwfl_Module *elf, const place_list *places)
{
    for (int i = 1, count = dwfl_module_getsymtab(elf); i < count; i++) {
        GElf_Sym entry;
        GElf_Addr start;
        GElf_Word section;
        const char *name = dwfl_module_getsym_info(elf, i, &entry, &start, &section, NULL, NULL);
        if (!name || section == SHN_UNDEF || GELF_ST_TYPE(entry.st_info) == STT_TLS)
            continue;
        EACH_PLACE_IN (place, places, start, start + entry.st_size)
            if (*name && is_better(name, &entry, place)) {
                place->symbol = name;
                place->entry = entry;
            }
    }
}

/* From the units' own ranges, since clang writes no address index. */
static void find_units(Dwfl_Module *elf, const place_list *places)
{
    Dwarf_Addr bias, base, start, end;
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(elf, unit, &bias));)
        for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;) {
            /* The linker moves the ranges of functions that it has discarded to 0. */
            if (!start)
                continue;
            EACH_PLACE_IN (place, places, start + bias, end + bias)
                if (!place->unit) {
                    place->unit = unit;
                    place->bias = bias;
                }
        }
}

static const char *source_path(struct kp_timeline *timeline, Dwarf_Die *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (!file || *file == '/' || !directory || *directory != '/')
        return kp_intern(timeline, file);
    KP_SCRATCH(scratch);
    return kp_intern(timeline, kp_format(&scratch, "%s/%s", directory, file));
}

static Dwarf_Word number_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? value : 0;
}

/* Those that hold the place, innermost first, for the caller to free. Returns their number. */
static int find_scopes(const struct place *place, Dwarf_Die **scopes)
{
    Dwarf_Die *innermost = NULL;
    *scopes = NULL;
    int count =
        place->unit && dwarf_getscopes(place->unit, place->address - place->bias, &innermost) > 0
            ? dwarf_getscopes_die(innermost, scopes)
            : 0;
    free(innermost);
    return count;
}

/* Adds a position for each inlined call, leaving in `*position` the line in the real function. */
static void add_inlined(struct kp_timeline *timeline, struct place *place,
                        struct kp_position *position)
{
    Dwarf_Die *unit = place->unit, *scopes = NULL;
    Dwarf_Files *files;
    int count = dwarf_getsrcfiles(unit, &files, NULL) == 0 ? find_scopes(place, &scopes) : 0;
    place->callee =
        kp_intern(timeline, kp_find_callee(scopes, count, place->address - place->bias + 1));
    for (int i = 0; i < count && dwarf_tag(&scopes[i]) != DW_TAG_subprogram; i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        KP_PUSH(timeline->positions, *position)->function =
            kp_intern(timeline, kp_dwarf_function_name(&scopes[i]));
        const char *file =
            dwarf_filesrc(files, number_attribute(&scopes[i], DW_AT_call_file), NULL, NULL);
        position->file = source_path(timeline, unit, file);
        position->line = (uint32_t)number_attribute(&scopes[i], DW_AT_call_line);
    }
    free(scopes);
}

static void add_positions(struct kp_timeline *timeline, struct place *place)
{
    KP_SCRATCH(scratch);
    struct kp_position position = {0};
    if (place->symbol) /* less its version */
        position.function = kp_intern(
            timeline, kp_format(&scratch, "%.*s", (int)strcspn(place->symbol, "@"), place->symbol));

    place->first_position = (uint32_t)timeline->positions.count;
    Dwarf_Addr address = place->address - place->bias;
    Dwarf_Line *row = place->unit ? dwarf_getsrc_die(place->unit, address) : NULL;
    int line;
    if (row && dwarf_lineno(row, &line) == 0) {
        position.file = source_path(timeline, place->unit, dwarf_linesrc(row, NULL, NULL));
        position.line = (uint32_t)line;
        add_inlined(timeline, place, &position);
    }
    KP_PUSH(timeline->positions, position);
    place->position_count = (uint32_t)timeline->positions.count - place->first_position;
}

static int by_place(const void *left, const void *right)
{
    return KP_ORDER(((const struct place *)left)->address, ((const struct place *)right)->address);
}

static void describe_callee(const struct resolver *resolver, struct kp_callee *callee,
                            const struct place *entry)
{
    Dwarf_Die *scopes;
    int count = find_scopes(entry, &scopes), at = 0;
    while (at < count && dwarf_tag(&scopes[at]) != DW_TAG_subprogram)
        at++;
    if (at < count)
        kp_find_jumps(callee, &scopes[at], resolver->timeline, resolver->pool);
    free(scopes);
    KP_EACH (jump, callee->jumps) {
        struct place place = *entry;
        place.address = jump->address + entry->bias;
        add_positions(resolver->timeline, &place);
        jump->first_position = place.first_position;
        jump->position_count = place.position_count;
    }
}

/* Returns those that the places call, by their names' `numbers`. One whose name the module gives to
 * several functions has no jumps. */
static const struct kp_callee *find_callees(const struct resolver *resolver, Dwfl_Module *elf,
                                            const place_list *places, struct kp_map *numbers)
{
    KP_SCRATCH(scratch);
    KP_EACH (place, *places)
        if (place->callee)
            kp_map_number(numbers, kp_mix_text(0, place->callee));
    struct kp_callee *callees = KP_NEW(resolver->pool, struct kp_callee, numbers->count + 1);
    uint32_t *definitions = KP_NEW(&scratch, uint32_t, numbers->count + 1);
    place_list entries = {0};
    for (int i = 1, count = numbers->count ? dwfl_module_getsymtab(elf) : 0; i < count; i++) {
        GElf_Sym entry;
        GElf_Addr start;
        GElf_Word section;
        const char *name = dwfl_module_getsym_info(elf, i, &entry, &start, &section, NULL, NULL);
        uint32_t number =
            name && section != SHN_UNDEF ? kp_map_get(numbers, kp_mix_text(0, name)) : 0;
        if (number && !definitions[number]++)
            KP_PUSH_IN(&scratch, entries, (struct place){start, name});
    }
    KP_SORT(entries, by_place);
    if (entries.count)
        find_units(elf, &entries);
    KP_EACH (entry, entries) {
        uint32_t number = kp_map_get(numbers, kp_mix_text(0, entry->symbol));
        callees[number].name = kp_intern(resolver->timeline, entry->symbol);
        if (definitions[number] == 1)
            describe_callee(resolver, &callees[number], entry);
    }
    return callees;
}

static void resolve_frames(const struct resolver *resolver, Dwfl_Module *elf, bool with_lines,
                           const struct unresolved *first, const struct unresolved *end)
{
    KP_SCRATCH(scratch);
    KP_SCRATCH_MAP(numbers);
    struct kp_timeline *timeline = resolver->timeline;
    place_list places = {0};
    for (const struct unresolved *each = first; each < end; each++)
        if (each == first || each->address != each[-1].address)
            KP_PUSH_IN(&scratch, places, (struct place){.address = each->address});
    find_symbols(elf, &places);
    if (with_lines)
        find_units(elf, &places);
    KP_EACH (place, places)
        add_positions(timeline, place);
    const struct kp_callee *callees = find_callees(resolver, elf, &places, &numbers);
    KP_EACH (place, places) {
        const struct kp_callee *callee =
            &callees[place->callee ? kp_map_get(&numbers, kp_mix_text(0, place->callee)) : 0];
        for (; first < end && first->address == place->address; first++) {
            resolver->callees[first->frame] = callee->jumps.count ? callee : NULL;
            timeline->frames.items[first->frame].first_position = place->first_position;
            timeline->frames.items[first->frame].position_count = place->position_count;
        }
    }
}

static void resolve_module(const struct resolver *resolver, bool with_lines,
                           const struct unresolved *first, const struct unresolved *end)
{
    struct kp_timeline *timeline = resolver->timeline;
    const struct kp_module *module = &timeline->modules.items[first->module];
    Dwfl *session = kp_checked(dwfl_begin(&callbacks));
    Dwfl_Module *elf = open_module(session, module);
    if (elf)
        resolve_frames(resolver, elf, with_lines, first, end);
    else if (with_lines)
        kp_add_warning(timeline, "no-symbols",
                       "%s is missing or has changed, so its lines are unknown; `kprobe run` "
                       "stores them in the trace",
                       module->path);
    dwfl_end(session);
}

static int by_address(const void *left, const void *right)
{
    const struct unresolved *a = left, *b = right;
    return a->module != b->module ? KP_ORDER(a->module, b->module)
                                  : KP_ORDER(a->address, b->address);
}

/* Or libdw would send the trace's build ids to a server. */
static void forbid_downloads(void)
{
    unsetenv("DEBUGINFOD_URLS");
}

void kp_resolve_symbols(struct kp_timeline *timeline, const bool *with_lines)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, forbid_downloads);
    KP_SCRATCH(scratch);
    KP_ARRAY(struct unresolved) frames = {0};
    for (uint32_t i = 1; i < timeline->frames.count; i++) {
        const struct kp_frame *frame = &timeline->frames.items[i];
        if (frame->module && !frame->position_count) /* inside the call, not after it */
            KP_PUSH_IN(&scratch, frames, (struct unresolved){frame->module, i, frame->address - 1});
    }
    KP_SORT(frames, by_address);
    struct resolver resolver = {
        timeline, KP_NEW(&scratch, const struct kp_callee *, timeline->frames.count), &scratch};
    for (size_t first = 0, end = 0; first < frames.count; first = end) {
        uint32_t module = frames.items[first].module;
        while (end < frames.count && frames.items[end].module == module)
            end++;
        resolve_module(&resolver, with_lines[module], frames.items + first, frames.items + end);
    }
    kp_restore_jumps(timeline, resolver.callees);
    kp_add_native_constructs(timeline, with_lines);
}
