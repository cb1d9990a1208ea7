#include "preload/stacks/native/trail.h"

#include "preload/output/journal.h"

static uint32_t define(uint32_t caller, struct kp_native_frame frame)
{
    if (frame.module == KP_GENERATED)
        return kp_compiler->define(caller, frame.address);
    return kp_journal_define(KP_RECORD_FRAME,
                             &(struct kp_frame_record){
                                 .caller = caller,
                                 .module = frame.module,
                                 .address = frame.address,
                                 .function = frame.module ? 0 : kp_journal_string("..."),
                                 .language = KP_LANGUAGE_NATIVE,
                             });
}

uint32_t kp_trail_id(const struct kp_trail *trail, bool whole, struct kp_id_cache *ids)
{
    static const struct kp_native_frame cut;
    const struct kp_native_frame *frames[2 * KP_TRAIL_END + 1]; /* outermost first */
    uint32_t count = 0, depth = trail->depth;
    if (depth > 2 * KP_TRAIL_END) {
        for (; whole && count < KP_TRAIL_END; count++)
            frames[count] = &trail->frames[kp_trail_index(--depth)];
        depth = KP_TRAIL_END;
        whole = false;
    }
    if (depth && !whole)
        frames[count++] = &cut;
    while (depth)
        frames[count++] = &trail->frames[--depth];

    /* A new stack shares its outer frames with others, and defines only the rest. */
    uint64_t keys[2 * KP_TRAIL_END + 1], key = 0;
    for (uint32_t i = 0; i < count; i++)
        keys[i] = key = kp_hash(key, frames[i]->address ^ (uint64_t)frames[i]->module << 40);
    uint32_t known = count, id = 0;
    while (known && !(id = kp_id_cache_get(ids, keys[known - 1])))
        known--;
    /* Generated code may have no name, and so no id. */
    for (; known < count &&
           ((id = define(id, *frames[known])) || frames[known]->module == KP_GENERATED);
         known++)
        kp_id_cache_put(ids, keys[known], id);
    return id;
}
