#include "analyzer/cmd/doctor/checkup.h"

#include "analyzer/render/layout.h"
#include "analyzer/util/text.h"

#include <string.h>

void kp_diagnose(struct kp_checkup *checkup, enum kp_health health, const char *subject,
                 const char *format, ...)
{
    static const char *const names[] = {"ok", "note", "problem"};
    va_list arguments;
    va_start(arguments, format);
    char *rest = kp_vformat(checkup->pool, format, arguments);
    va_end(arguments);
    checkup->problems += health == KP_PROBLEM;
    const char *lead = kp_format(checkup->pool, "%-9s%-13s", names[health], subject);
    kp_print_paragraph(checkup->out, lead, strsep(&rest, "\n"));
    if (rest)
        fprintf(checkup->out, "%*s%s\n", (int)strlen(lead), "", kp_printable(checkup->pool, rest));
}
