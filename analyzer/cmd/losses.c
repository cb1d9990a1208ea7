#include "analyzer/cmd/losses.h"

#include "analyzer/cmd/command.h"
#include "analyzer/util/text.h"

int kp_refuse_losses(const struct kp_timeline *timeline)
{
    static const char *const losses[] = {"^incomplete", "^damaged", "^dropped", NULL};
    KP_SCRATCH(scratch);
    const char *causes = "";
    KP_EACH (warning, timeline->warnings)
        if (kp_contains_any(warning->kind, losses))
            causes = kp_format(&scratch, "%s%s. ", causes, warning->message);
    return *causes ? kp_fail("%s: %sA trace that is cut or has dropped records cannot pass; record "
                             "it again",
                             timeline->path, causes)
                   : KP_EXIT_DONE;
}
