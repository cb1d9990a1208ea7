#include "analyzer/doctor/checkup.h"

#include "analyzer/render/layout.h"

void kp_diagnose(struct kp_checkup *checkup, enum kp_health health, const char *subject,
                 const char *format, ...)
{
    static const char *const names[] = {"ok", "note", "problem"};
    va_list arguments;
    va_start(arguments, format);
    const char *text = kp_vformat(checkup->pool, format, arguments);
    va_end(arguments);
    checkup->problems += health == KP_PROBLEM;
    kp_print_paragraph(checkup->out, kp_format(checkup->pool, "%-9s%-13s", names[health], subject),
                       text);
}
