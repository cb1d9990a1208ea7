#include "analyzer/load/symbols.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};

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

/* The path comes from the trace, so it may name a pipe or a device. */
static Dwfl_Module *open_module(Dwfl *session, const struct kp_module *module)
{
    struct stat status;
    if (stat(module->path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    Dwfl_Module *elf = dwfl_report_elf(session, module->path, module->path, -1, 0, true);
    dwfl_report_end(session, NULL, NULL);
    bool same = elf && (*module->build_id ? has_build_id(elf, module->build_id)
                                          : (uint64_t)status.st_mtime == module->modified);
    return same ? elf : NULL;
}

/* By search, since clang writes no address index. */
static Dwarf_Die *unit_at(Dwfl_Module *elf, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = NULL;
    while ((unit = dwfl_module_nextcu(elf, unit, bias)) && dwarf_haspc(unit, address - *bias) <= 0)
        continue;
    return unit;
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

static const char *function_name(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return name ? name : dwarf_diename(function);
}

static Dwarf_Word number_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? value : 0;
}

/* Adds a position for each inlined call, leaving in `*position` the line in the real function. */
static void add_inlined(struct kp_timeline *timeline, Dwarf_Die *unit, Dwarf_Addr address,
                        struct kp_position *position)
{
    Dwarf_Die *innermost = NULL, *scopes = NULL;
    Dwarf_Files *files;
    int count =
        dwarf_getscopes(unit, address, &innermost) > 0 && dwarf_getsrcfiles(unit, &files, NULL) == 0
            ? dwarf_getscopes_die(innermost, &scopes)
            : 0;
    for (int i = 0; i < count && dwarf_tag(&scopes[i]) != DW_TAG_subprogram; i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        KP_PUSH(timeline->positions, *position)->function =
            kp_intern(timeline, function_name(&scopes[i]));
        const char *file =
            dwarf_filesrc(files, number_attribute(&scopes[i], DW_AT_call_file), NULL, NULL);
        position->file = source_path(timeline, unit, file);
        position->line = (uint32_t)number_attribute(&scopes[i], DW_AT_call_line);
    }
    free(scopes);
    free(innermost);
}

static void resolve_frame(struct kp_timeline *timeline, Dwfl_Module *elf, struct kp_frame *frame)
{
    Dwarf_Addr address = frame->address - 1, bias; /* inside the call, not after it */
    GElf_Off offset;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(elf, address, &offset, &symbol, NULL, NULL, NULL);
    struct kp_position position = {
        .function = name && offset < symbol.st_size ? kp_intern(timeline, name) : 0};

    frame->first_position = (uint32_t)timeline->positions.count;
    Dwarf_Die *unit = unit_at(elf, address, &bias);
    Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    int line;
    if (row && dwarf_lineno(row, &line) == 0) {
        position.file = source_path(timeline, unit, dwarf_linesrc(row, NULL, NULL));
        position.line = (uint32_t)line;
        add_inlined(timeline, unit, address - bias, &position);
    }
    KP_PUSH(timeline->positions, position);
    frame->position_count = (uint32_t)timeline->positions.count - frame->first_position;
}

static void resolve_module(struct kp_timeline *timeline, uint32_t index)
{
    const struct kp_module *module = &timeline->modules.items[index];
    Dwfl *session = NULL;
    Dwfl_Module *elf = NULL;
    KP_EACH (frame, timeline->frames) {
        if (frame->module != index || frame->position_count)
            continue;
        if (!session)
            elf = open_module(session = kp_checked(dwfl_begin(&callbacks)), module);
        if (!elf) {
            kp_add_warning(timeline, "no-symbols",
                           "%s is missing or has changed, so its lines are unknown; `kprobe run` "
                           "stores them in the trace",
                           module->path);
            break;
        }
        resolve_frame(timeline, elf, frame);
    }
    dwfl_end(session);
}

/* Or libdw would send the trace's build ids to a server. */
static void forbid_downloads(void)
{
    unsetenv("DEBUGINFOD_URLS");
}

void kp_resolve_symbols(struct kp_timeline *timeline, const bool *wanted)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, forbid_downloads);
    for (uint32_t index = 1; index < timeline->modules.count; index++)
        if (wanted[index])
            resolve_module(timeline, index);
}
