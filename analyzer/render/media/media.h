/* The media in which results are shown.
 *
 * To add one, define `const struct kp_medium kp_NAME` in a file or folder here, and add NAME to
 * KP_OTHER_MEDIA. `report`, `compare`, `ref` and `sweep` then take --format NAME.
 */
#pragma once

#include "analyzer/render/document.h"

/* Besides the terminal's, which is named "text" and is the default. */
#define KP_OTHER_MEDIA(X) X(html) X(markdown) X(csv)

#define KP_DECLARE_MEDIUM(name) extern const struct kp_medium kp_##name;
KP_DECLARE_MEDIUM(text)
KP_OTHER_MEDIA(KP_DECLARE_MEDIUM)

#define KP_ALTERNATIVE(name) "|" #name
#define KP_FORMAT_NAMES "text|json" KP_OTHER_MEDIA(KP_ALTERNATIVE)

/* For one of those names. JSON is no medium, so it gives NULL. */
const struct kp_medium *kp_find_medium(const char *name);
