#include "analyzer/render/media/media.h"

#include <string.h>

#define ENTRY(name) {#name, &kp_##name},

const struct kp_medium *kp_find_medium(const char *name)
{
    static const struct {
        const char *name;
        const struct kp_medium *medium;
    } media[] = {ENTRY(text) KP_OTHER_MEDIA(ENTRY)};
    for (size_t i = 0; i < KP_COUNT(media); i++)
        if (!strcmp(media[i].name, name))
            return media[i].medium;
    return NULL;
}
