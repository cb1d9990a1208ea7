#include "cupti/leak.h"

#include "cupti/library.h"
#include "preload/output/journal.h"

#include <stdatomic.h>

enum {
    FIRST_LEAKING_VERSION = 130000,
    FIRST_MENDED_VERSION = 130401,
    BYTES_PER_LAUNCH = 32,
    NOTABLE_MIB = 64,
    NOTABLE_LAUNCHES = (NOTABLE_MIB << 20) / BYTES_PER_LAUNCH,
};

static atomic_bool leaking;
static _Atomic uint64_t counted;

void kp_leak_begin(void)
{
    leaking = kp_cupti.version >= FIRST_LEAKING_VERSION && kp_cupti.version < FIRST_MENDED_VERSION;
}

void kp_leak_end(void)
{
    leaking = false;
}

void kp_leak_count(uint64_t launches)
{
    if (!leaking || counted >= NOTABLE_LAUNCHES)
        return;
    uint64_t before = atomic_fetch_add(&counted, launches);
    if (before < NOTABLE_LAUNCHES && before + launches >= NOTABLE_LAUNCHES)
        kp_warn("cupti-leak",
                "in a program with graphs, this CUPTI may keep %d bytes for each launch: %d MiB so "
                "far. For a long job, name CUPTI 13.5 or later in KPROBE_CUPTI, or use host mode",
                BYTES_PER_LAUNCH, NOTABLE_MIB);
}
