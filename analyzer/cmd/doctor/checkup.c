#include "analyzer/cmd/doctor/checkup.h"

#include "analyzer/util/text.h"

#include <string.h>

enum {
    HEALTH_COLUMNS = 9,
    SUBJECT_COLUMNS = 13
};

void kp_diagnose(struct kp_checkup *checkup, enum kp_health health, const char *subject,
                 const char *format, ...)
{
    static const char *const names[] = {"ok", "note", "problem"};
    static const enum kp_tone tones[] = {KP_TONE_GOOD, KP_TONE_CAUTION, KP_TONE_BAD};
    va_list arguments;
    va_start(arguments, format);
    char *rest = kp_vformat(checkup->pool, format, arguments);
    va_end(arguments);
    checkup->problems += health == KP_PROBLEM;
    kp_write(checkup->page, tones[health], names[health]);
    kp_move_to(checkup->page, HEALTH_COLUMNS);
    kp_print_paragraph(checkup->page, kp_format(checkup->pool, "%-*s", SUBJECT_COLUMNS, subject),
                       strsep(&rest, "\n"));
    if (rest)
        fprintf(checkup->page->out, "%*s%s\n", HEALTH_COLUMNS + SUBJECT_COLUMNS, "",
                kp_printable(checkup->pool, rest));
}
