/* redundant-call: look-ups and queries repeated in every step. Replays with the calls gone. */
#include "analyzer/explain/rules/rule.h"

static const struct kp_wording wording = {
    "repeats",
    "driver query",
    .general = "If the answer does not change, ask once, before the loop, and keep it.",
    .advice =
        {
            [KP_CUPY] = "Read device attributes once, before the loop, and memory figures only if "
                        "you act on them.",
            [KP_PYTORCH] = "Call mem_get_info() and the like once, before the loop, if no step "
                           "acts on a fresh answer.",
            [KP_OPENCL] = "Call clCreateKernel once, before the loop, and keep the kernel, one for "
                          "each thread.",
        },
};

static void find(struct kp_inquiry *inquiry)
{
    KP_SCRATCH(scratch);
    const struct kp_evidence *evidence = &inquiry->evidence;
    /* A framework's own look-ups, on a line that launches or copies, are not the user's to remove.
     */
    bool *submits = KP_NEW(&scratch, bool, evidence->sites->all.count);
    KP_EACH_CALL (index, evidence->window)
        submits[kp_site_of(inquiry, index)] |= kp_submits(kp_call_at(inquiry, index));
    KP_EACH_CALL (index, evidence->window) {
        uint8_t category = kp_call_at(inquiry, index)->category;
        uint32_t site = kp_site_of(inquiry, index);
        if ((category == KP_LOOKUP || category == KP_QUERY) && !evidence->roles[index] &&
            !evidence->graph->calls[index].compiling &&
            !(submits[site] && !kp_is_bare(kp_framework_at(inquiry, index))))
            kp_suspect(inquiry, index, site, &wording);
    }
    kp_judge_lines(inquiry, kp_remove_statement);
}

const struct kp_rule kp_redundant_call_rule = {"redundant-call", KP_SPECIFIC, 0, find};
