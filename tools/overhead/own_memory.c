/* Preloaded beside kprobe, this tells the recorder's memory from the driver's and CUPTI's: what its
 * code has allocated, and what is resident of its mappings and its own image. */
#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
void *__libc_realloc(void *block, size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_malloc(size_t size);
void __libc_free(void *block);
long own_bytes(void);

enum {
    CUPTI_DETAILS = 24, /* blocks this small are allocated by CUPTI and freed by the recorder */
    MAX_MAPPINGS = 64,
    MAX_PAGES = 1 << 16
};

/* The first is the library itself. */
static struct {
    char *start;
    size_t size;
} mappings[MAX_MAPPINGS];
static _Atomic int mapping_count;
static _Atomic long allocated;

static int find_recorder(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; i < module->dlpi_phnum && strstr(module->dlpi_name, "libkprobe"); i++)
        if (module->dlpi_phdr[i].p_type == PT_LOAD) {
            mappings[0].start = (char *)module->dlpi_addr;
            mappings[0].size = module->dlpi_phdr[i].p_vaddr + module->dlpi_phdr[i].p_memsz;
        }
    return 0;
}

__attribute__((constructor)) static void start(void)
{
    dl_iterate_phdr(find_recorder, NULL);
    mapping_count = 1;
}

#define FROM_RECORDER \
    ((size_t)((char *)__builtin_return_address(0) - mappings[0].start) < mappings[0].size)

static void *count(void *block, long sign)
{
    if (sign && malloc_usable_size(block) > CUPTI_DETAILS)
        allocated += sign * (long)malloc_usable_size(block);
    return block;
}

void *malloc(size_t size)
{
    return count(__libc_malloc(size), FROM_RECORDER);
}

void *calloc(size_t number, size_t size)
{
    return count(__libc_calloc(number, size), FROM_RECORDER);
}

void *realloc(void *block, size_t size)
{
    return count(__libc_realloc(count(block, -FROM_RECORDER), size), FROM_RECORDER);
}

void free(void *block)
{
    __libc_free(count(block, -FROM_RECORDER));
}

void *mmap64(void *address, size_t size, int protection, int flags, int file, off64_t offset)
{
    char *start = (char *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
    if (FROM_RECORDER && mapping_count < MAX_MAPPINGS) {
        int index = mapping_count++;
        mappings[index].start = start;
        mappings[index].size = size;
    }
    return start;
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)

long own_bytes(void)
{
    static unsigned char resident[MAX_PAGES];
    long bytes = allocated, page = sysconf(_SC_PAGESIZE);
    for (int i = 0; i < mapping_count; i++)
        if (mappings[i].size / page < MAX_PAGES &&
            mincore(mappings[i].start, mappings[i].size, resident) == 0)
            for (size_t at = 0; at < mappings[i].size; at += page)
                bytes += (resident[at / page] & 1) * page;
    return bytes;
}
