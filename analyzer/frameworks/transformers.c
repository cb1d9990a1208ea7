/* Hugging Face's models. It owns no path: its lines say more than those of the framework beneath.
 */
#include "analyzer/frameworks/framework.h"

static const struct kp_known_loop loops[] = {
    {"transformers/generation/utils.py",
     KP_PARTS("^_sample", "^_beam_search", "^greedy_search", "^sample"), "decode", "token",
     "prefill"},
    {"transformers/trainer.py", KP_PARTS("^evaluation_loop"), "validation", "batch"},
    {0},
};

const struct kp_framework kp_transformers_framework = {
    .graph = {"transformers/generation/", "torch/nn/modules/module.py",
              "Pass cache_implementation=\"static\" to generate(), which then compiles the model "
              "and replays it as a graph."},
    .loops = loops,
};
