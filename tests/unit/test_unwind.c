/* The unwinder of copied stacks agrees with the compiler's own, and survives any table. */
#include "preload/stacks/native/unwind.h"
#include "tests/unit/unit.h"

#include <alloca.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum {
    MOST_FRAMES = 64,
    STACK_BYTES = 1 << 15,
};

struct module {
    uintptr_t pc, start, end, index; /* `start` to `end` is the segment with the tables */
};

static int match_module(struct dl_phdr_info *each, size_t size, void *context)
{
    (void)size;
    struct module *module = context;
    const ElfW(Phdr) * segment, *end = each->dlpi_phdr + each->dlpi_phnum;
    bool holds = false;
    module->index = 0;
    for (segment = each->dlpi_phdr; segment < end; segment++) {
        uintptr_t start = each->dlpi_addr + segment->p_vaddr;
        holds |= segment->p_type == PT_LOAD && module->pc - start < segment->p_memsz;
        module->index = segment->p_type == PT_GNU_EH_FRAME ? start : module->index;
    }
    for (segment = each->dlpi_phdr; segment < end; segment++) {
        uintptr_t start = each->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && module->index - start < segment->p_memsz)
            *module = (struct module){module->pc, start, start + segment->p_memsz, module->index};
    }
    return holds;
}

static struct module module;
static uint64_t damage; /* a seed; unless it is 0, some bytes of the tables come out wrong */

__attribute__((no_sanitize("address"))) static void copy_bytes(void *out, uintptr_t from,
                                                               size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)out)[i] = ((const volatile char *)from)[i];
}

static bool copy(struct kp_memory_reader *reader, void *out, uintptr_t address, size_t size)
{
    (void)reader;
    if (address < module.start || address > module.end || size > module.end - address)
        return false;
    copy_bytes(out, address, size);
    for (size_t i = 0; damage && i < size; i++)
        if (next_random(&damage) % 64 == 0)
            ((unsigned char *)out)[i] = (unsigned char)next_random(&damage);
    return true;
}

static unsigned char stack[STACK_BYTES];
static uintptr_t stack_top;

/* `reach` limits the copy of the stack. */
static struct kp_snapshot snapshot_of(const ucontext_t *context, size_t reach)
{
#ifdef __x86_64__
    const greg_t *all = context->uc_mcontext.gregs;
    struct kp_snapshot snapshot = {(uintptr_t)all[REG_RIP], (uintptr_t)all[REG_RSP],
                                   (uintptr_t)all[REG_RBP]};
#else
    const mcontext_t *all = &context->uc_mcontext;
    struct kp_snapshot snapshot = {all->pc, all->sp, all->regs[29], all->regs[30]};
#endif
    snapshot.stack = stack;
    snapshot.size = stack_top - snapshot.sp < reach ? stack_top - snapshot.sp : reach;
    copy_bytes(stack, snapshot.sp, snapshot.size);
    return snapshot;
}

/* Returns how many frames there are. */
static int unwind(const struct kp_snapshot *snapshot, uintptr_t *frames, bool *whole)
{
    struct kp_snapshot frame = *snapshot;
    for (int count = 0;;) {
        module.pc = frame.pc - (count > 0);
        frames[count++] = frame.pc;
        struct kp_walk walk = {.reader = &(struct kp_memory_reader){.copy = copy}};
        struct kp_unwind_rule rule = {0};
        if (dl_iterate_phdr(match_module, &module))
            rule = kp_find_unwind_rule(&walk, module.index, module.pc);
        *whole = rule.return_address.where == KP_UNDEFINED;
        if (count == MOST_FRAMES || !kp_unwind_frame(snapshot, &rule, &frame))
            return count;
    }
}

static struct {
    unsigned stops, whole, wrong;
    size_t reach;
    bool lacks_fp;
} tally;

static volatile bool is_watching; /* not while the flags are set, which the tables leave out */

static void compare(int signal, siginfo_t *details, void *context)
{
    (void)signal, (void)details;
    if (!is_watching)
        return;
    struct kp_snapshot snapshot = snapshot_of(context, tally.reach);
    snapshot.fp = tally.lacks_fp ? 0 : snapshot.fp;
    uintptr_t frames[MOST_FRAMES];
    void *expected[MOST_FRAMES];
    bool whole;
    int count = unwind(&snapshot, frames, &whole), first = 0;
    int all = backtrace(expected, MOST_FRAMES);
    while (first < all && (uintptr_t)expected[first] != snapshot.pc)
        first++;
    tally.stops++;
    tally.whole += whole;
    tally.wrong += first + count > all || (whole && first + count != all) ||
                   memcmp(frames, expected + first, (size_t)count * sizeof *frames) != 0;
}

/* Only x86 lets a program stop itself after every instruction. */
static __attribute__((noinline)) void step(bool on)
{
#ifdef __x86_64__
    __builtin_ia32_writeeflags_u64(on ? __builtin_ia32_readeflags_u64() | 0x100
                                      : __builtin_ia32_readeflags_u64() & ~0x100ULL);
#else
    (void)on;
#endif
}

static int by_text(const void *a, const void *b)
{
#ifndef __x86_64__
    raise(SIGTRAP);
#endif
    return strcmp(a, b);
}

/* The array's size makes it keep a frame pointer. */
static __attribute__((noinline)) void sort_numbers(int count)
{
    char(*texts)[16] = alloca((size_t)count * sizeof *texts);
    for (int i = 0; i < count; i++)
        snprintf(texts[i], sizeof *texts, "%g", i * 7 % count / 3.0);
    qsort(texts, (size_t)count, sizeof *texts, by_text);
}

static void stop_everywhere(size_t reach, bool lacks_fp)
{
    static volatile int count = 5;
    struct sigaction action = {.sa_sigaction = compare, .sa_flags = SA_SIGINFO};
    assert_int_equal(sigaction(SIGTRAP, &action, NULL), 0);
    backtrace(&(void *){0}, 1); /* loads the compiler's unwinder */
    sort_numbers(count);        /* binds libc's functions */
    tally = (__typeof__(tally)){.reach = reach, .lacks_fp = lacks_fp};
    step(true);
    is_watching = true;
    sort_numbers(count);
    is_watching = false;
    step(false);
    assert_true(tally.stops > 0);
    assert_int_equal(tally.wrong, 0);
}

/* But for the linker's stubs, whose rule is an expression. */
TEST(every_instruction_unwinds_to_the_start)
{
    stop_everywhere(STACK_BYTES, false);
    assert_true(tally.whole > tally.stops * 0.97);
}

TEST(a_short_copy_gives_a_short_stack)
{
    stop_everywhere(100, false);
    assert_int_equal(tally.whole, 0);
}

TEST(an_unknown_frame_pointer_is_not_guessed)
{
    stop_everywhere(STACK_BYTES, true);
}

TEST(damaged_tables_lead_only_up_the_copy)
{
    ucontext_t context;
    getcontext(&context);
    struct kp_snapshot snapshot = snapshot_of(&context, STACK_BYTES);
    unsigned whole_stacks = 0, tries = 20000;
    for (uint64_t seed = 1; seed <= tries; seed++) {
        uintptr_t frames[MOST_FRAMES];
        bool whole;
        damage = seed;
        assert_true(unwind(&snapshot, frames, &whole) < MOST_FRAMES);
        whole_stacks += whole;
    }
    damage = 0;
    assert_true(whole_stacks < tries / 2);
}

int main(int argc, char **argv)
{
    stack_top = (uintptr_t)(argv + argc);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_unwinds_to_the_start),
        cmocka_unit_test(a_short_copy_gives_a_short_stack),
        cmocka_unit_test(an_unknown_frame_pointer_is_not_guessed),
        cmocka_unit_test(damaged_tables_lead_only_up_the_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
