/* redundant-call: look-ups and queries repeated in every step. Replays with the calls gone. */
#include "analyzer/explain/rules/rule.h"

static const struct kp_wording wording = {
    "repeats", "driver query",
    "If the answer does not change, ask once, before the loop, and keep it.",
    .topic = "redundant-call"};

static void find(struct kp_inquiry *inquiry)
{
    KP_SCRATCH(scratch);
    /* A framework's own look-ups, on a line that launches or copies, are not the user's to remove.
     */
    bool *submits = KP_NEW(&scratch, bool, inquiry->sites->all.count);
    KP_EACH_CALL (index, inquiry->window)
        submits[kp_site_of(inquiry, index)] |= kp_submits(kp_call_at(inquiry, index));
    KP_EACH_CALL (index, inquiry->window) {
        uint8_t category = kp_call_at(inquiry, index)->category;
        uint32_t site = kp_site_of(inquiry, index);
        if ((category == KP_LOOKUP || category == KP_QUERY) && !inquiry->roles[index] &&
            !inquiry->graph->calls[index].compiling &&
            !(submits[site] && !kp_framework_at(inquiry, index)->bare))
            kp_suspect(inquiry, index, site, &wording);
    }
    kp_judge_lines(inquiry, kp_remove_statement);
}

const struct kp_rule kp_redundant_call_rule = {"redundant-call", KP_SPECIFIC, 0, find};
