#include "analyzer/cmd/output.h"

#include "analyzer/cmd/command.h"
#include "analyzer/util/memory.h"
#include "trace/schema.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

/* `-o kprobe-*.kpt` is an easy slip, and a recording may be hard to make again. */
static bool holds_trace(const char *path)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    char magic[KP_MAGIC_SIZE];
    bool found = fread(magic, sizeof magic, 1, file) == 1 && !memcmp(magic, KP_MAGIC, sizeof magic);
    fclose(file);
    return found;
}

int kp_begin_output(struct kp_output *output, const char *path)
{
    *output = (struct kp_output){.path = path && strcmp(path, "-") ? path : NULL};
    if (output->path && holds_trace(output->path))
        return kp_fail("%s is a trace; -o will not overwrite it", path);
    output->stream = kp_checked(open_memstream(&output->text, &output->size));
    return KP_EXIT_DONE;
}

static bool save(const struct kp_output *output)
{
    FILE *out = output->path ? fopen(output->path, "we") : stdout;
    bool written = out && fwrite(output->text, 1, output->size, out) == output->size;
    return out && fclose(out) == 0 && written;
}

int kp_finish_output(struct kp_output *output, int status)
{
    fclose(output->stream);
    if (status != KP_EXIT_BAD_INPUT && !save(output))
        status = kp_fail("cannot write %s: %s", output->path ? output->path : "the report",
                         strerror(errno));
    free(output->text);
    return status;
}
