#include "analyzer/render/compare/format.h"

#include <string.h>

static const struct kp_result_format formats[] = {
    {"text", kp_comparison_text, kp_league_text, kp_sweep_text},
    {"json", kp_comparison_json, kp_league_json, kp_sweep_json},
};

const struct kp_result_format *kp_result_format(const char *name)
{
    for (size_t i = 1; i < KP_COUNT(formats); i++)
        if (!strcmp(formats[i].name, name))
            return &formats[i];
    return &formats[0];
}
