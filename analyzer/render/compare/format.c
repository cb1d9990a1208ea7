#include "analyzer/render/compare/format.h"

#include "analyzer/render/results/results.h"

#include <string.h>

static const struct kp_result_format text = {"text", kp_comparison_text, kp_league_text,
                                             kp_sweep_text};
static const struct kp_result_format json = {"json", kp_comparison_json, kp_league_json,
                                             kp_sweep_json};

const struct kp_result_format *kp_result_format(const char *name)
{
    static const struct kp_result_format *const others[] = {&json, &kp_html_results,
                                                            &kp_markdown_results, &kp_csv_results};
    for (size_t i = 0; i < KP_COUNT(others); i++)
        if (!strcmp(others[i]->name, name))
            return others[i];
    return &text;
}
