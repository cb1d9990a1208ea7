/* round-trip-copy: a buffer that goes up to the device and comes back in every step. Replays with
 * the data left on the device. */
#include "analyzer/explain/rules/rule.h"

static const struct kp_wording wording = {
    "sends up and fetches back", "buffer",
    "Upload it before the loop and download it after." KP_RESIDENT_CAVEAT,
    .topic = "round-trip-copy"};

static const struct kp_wording detour = {
    "fetches and sends back up", "buffer",
    "Copy it from one device buffer to the other instead." KP_RESIDENT_CAVEAT};

/* Other profilers record no addresses, and equal sizes prove nothing. */
static bool is_transfer(const struct kp_inquiry *inquiry, uint32_t index, unsigned direction)
{
    const struct kp_call *call = kp_call_at(inquiry, index);
    return call->category == KP_COPY && kp_took_effect(call) && !inquiry->roles[index] &&
           (call->flags & (KP_FROM_HOST | KP_TO_HOST)) == direction && call->source;
}

/* The staging, clearing and waiting that the same statement does around a copy go with it. */
static void suspect_companions(struct kp_inquiry *inquiry, uint32_t copy, uint32_t site)
{
    const struct kp_timeline *timeline = inquiry->timeline;
    for (int64_t direction = -1; direction <= 1; direction += 2)
        for (int64_t at = copy + direction; at >= 0 && at < (int64_t)timeline->calls.count;
             at += direction) {
            const struct kp_call *call = kp_call_at(inquiry, (uint32_t)at);
            bool companion = kp_is_sync(call) || call->category == KP_ALLOC ||
                             call->category == KP_FREE || call->category == KP_MEMSET ||
                             call->category == KP_QUERY;
            if (!companion || kp_site_of(inquiry, (uint32_t)at) != kp_site_of(inquiry, copy))
                break;
            kp_suspect(inquiry, (uint32_t)at, site, NULL);
        }
}

/* The host's address tells, since caching allocators hand device addresses out again. But a
 * framework that stages its uploads hides it. */
static uint64_t buffer_of(const struct kp_inquiry *inquiry, uint32_t index)
{
    const struct kp_call *call = kp_call_at(inquiry, index);
    bool by_device = kp_framework_at(inquiry, index)->stages_uploads,
         down = call->flags & KP_TO_HOST;
    return kp_mix(down == by_device ? call->source : call->destination, call->bytes);
}

/* What a step has just fetched goes up again, to another place. */
static void suspect_detours(struct kp_inquiry *inquiry, bool *suspected)
{
    KP_EACH (step, inquiry->window->steps)
        for (uint32_t index = step->first, down = KP_NONE; index < step->end; index++) {
            const struct kp_call *call = kp_call_at(inquiry, index),
                                 *fetch = down == KP_NONE ? NULL : kp_call_at(inquiry, down);
            if (fetch && is_transfer(inquiry, index, KP_FROM_HOST) &&
                call->source == fetch->destination && call->bytes == fetch->bytes &&
                call->destination != fetch->source &&
                kp_site_of(inquiry, index) == kp_site_of(inquiry, down)) {
                const uint32_t both[] = {down, index}, site = kp_site_of(inquiry, index);
                for (size_t i = 0; i < KP_COUNT(both); i++) {
                    kp_suspect(inquiry, both[i], site, i ? &detour : NULL);
                    suspect_companions(inquiry, both[i], site);
                    suspected[both[i]] = true;
                }
            }
            if (kp_submits(call))
                down = is_transfer(inquiry, index, KP_TO_HOST) ? index : KP_NONE;
        }
}

static void find(struct kp_inquiry *inquiry)
{
    KP_SCRATCH(scratch);
    bool *suspected = KP_NEW(&scratch, bool, inquiry->timeline->calls.count);
    suspect_detours(inquiry, suspected);
    KP_SCRATCH_MAP(uploads);
    KP_SCRATCH_MAP(downloads);
    const struct kp_window *window = inquiry->window;
    KP_EACH_CALL (index, window) {
        if (is_transfer(inquiry, index, KP_FROM_HOST))
            kp_map_put(&uploads, buffer_of(inquiry, index), index + 1);
        if (is_transfer(inquiry, index, KP_TO_HOST))
            kp_map_put(&downloads, buffer_of(inquiry, index), index + 1);
    }
    KP_EACH_CALL (index, window) {
        bool up = is_transfer(inquiry, index, KP_FROM_HOST);
        if (suspected[index] || (!up && !is_transfer(inquiry, index, KP_TO_HOST)))
            continue;
        uint64_t buffer = buffer_of(inquiry, index);
        uint32_t upload = kp_map_get(&uploads, buffer);
        if (!upload || !kp_map_get(&downloads, buffer))
            continue;
        uint32_t site = kp_site_of(inquiry, upload - 1);
        kp_suspect(inquiry, index, site, up ? &wording : NULL);
        suspect_companions(inquiry, index, site);
    }
    kp_judge_lines(inquiry, kp_remove_statement);
}

const struct kp_rule kp_round_trip_copy_rule = {"round-trip-copy", KP_SPECIFIC, 0, find};
