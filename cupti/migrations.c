#include "cupti/migrations.h"

#include "preload/core/level.h"
#include "preload/output/journal.h"

enum {
    ENOUGH_TURNS = 16, /* from one direction to the other: two in a step */
    ENOUGH_RECORDS = 16384,
};

static _Atomic enum {
    UNWANTED,
    WANTED,
    WATCHING,
    ENDING,
    OVER
} state;

/* Returns whether it was in the first of these. */
static bool advance(__typeof__(+state) from, __typeof__(+state) to)
{
    return atomic_compare_exchange_strong(&state, &from, to);
}

void kp_migrations_want(void)
{
    if (advance(UNWANTED, WANTED))
        kp_level_refresh();
}

/* Some platforms and sets of devices have no such counters. */
static bool watch(void)
{
    CUpti_ActivityUnifiedMemoryCounterConfig counters[] = {
        {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
         CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD, .enable = 1},
        {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
         CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH, .enable = 1},
    };
    return kp_cupti.cuptiActivityConfigureUnifiedMemoryCounter(counters, 2) == CUPTI_SUCCESS &&
           kp_cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) ==
               CUPTI_SUCCESS;
}

void kp_migrations_switch(bool timing)
{
    if (timing && state == WANTED) {
        state = watch() ? WATCHING : OVER;
    } else if (state == ENDING || (!timing && state == WATCHING)) {
        kp_cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
        state = OVER;
    }
}

void kp_migrations_add(const CUpti_Activity *record)
{
    static _Atomic uint32_t records, turns, direction;
    const CUpti_ActivityUnifiedMemoryCounter2 *counter = (const void *)record;
    if (!counter->start || counter->end < counter->start)
        return;
    struct kp_migration_record migration = {
        counter->start, counter->end - counter->start, counter->value,
        counter->counterKind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH
            ? KP_TO_HOST
            : KP_FROM_HOST};
    kp_journal_add(KP_RECORD_MIGRATION, &migration, 1);
    turns += atomic_exchange(&direction, migration.flags) != migration.flags;
    if ((++records >= ENOUGH_RECORDS || turns >= ENOUGH_TURNS) && advance(WATCHING, ENDING))
        kp_level_refresh();
}
