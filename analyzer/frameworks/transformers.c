/* Hugging Face's models. It owns no path: its lines say more than those of the framework beneath.
 */
#include "analyzer/frameworks/framework.h"

const struct kp_framework kp_transformers_framework = {
    .loop = {"transformers/generation/", "torch/nn/modules/module.py",
             "Pass cache_implementation=\"static\" to generate(), which then compiles the model "
             "and replays it as a graph."},
};
