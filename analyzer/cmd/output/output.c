#include "analyzer/cmd/output/output.h"

#include "analyzer/cmd/command.h"
#include "analyzer/cmd/output/progress.h"
#include "analyzer/util/files.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Asked beforehand, since a result can take minutes to make. Sets errno. */
static bool can_write(const char *path)
{
    KP_SCRATCH(scratch);
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT && access(dirname(kp_format(&scratch, "%s", path)), W_OK) == 0;
    errno = EISDIR;
    return !S_ISDIR(status.st_mode) && access(path, W_OK) == 0;
}

int kp_begin_output_on(struct kp_output *output, const char *path, FILE *standard)
{
    *output = (struct kp_output){.path = path && strcmp(path, "-") != 0 ? path : NULL,
                                 .standard = standard};
    /* `-o kprobe-*.kpt` is an easy slip, and a recording may be hard to make again. */
    if (output->path && kp_holds_recording(output->path))
        return kp_fail("%s is a trace; -o will not overwrite it", path);
    if (output->path && !can_write(output->path))
        return kp_fail("cannot write %s: %s", path, strerror(errno));
    output->page = kp_page_for(output->path ? NULL : standard);
    output->page.out = kp_open_spool();
    return output->page.out ? KP_EXIT_DONE
                            : kp_fail("cannot make a temporary file: %s", strerror(errno));
}

int kp_begin_output(struct kp_output *output, const char *path)
{
    return kp_begin_output_on(output, path, stdout);
}

static bool save(const struct kp_output *output)
{
    FILE *out = output->path ? fopen(output->path, "we") : output->standard;
    if (!out)
        return false;
    rewind(output->page.out);
    char block[1 << 16];
    for (size_t size;
         (size = fread(block, 1, sizeof block, output->page.out)) && fwrite(block, size, 1, out);)
        continue;
    bool written = !ferror(output->page.out) && !ferror(out);
    return (output->path ? fclose(out) : fflush(out)) == 0 && written;
}

int kp_finish_partial_output(struct kp_output *output)
{
    kp_finish_output(output, KP_EXIT_DONE);
    return KP_EXIT_BAD_INPUT;
}

int kp_finish_output(struct kp_output *output, int status)
{
    kp_end_progress();
    if (status != KP_EXIT_BAD_INPUT && (fflush(output->page.out) != 0 || ferror(output->page.out)))
        status = kp_fail("no room for the result in %s; TMPDIR can name another directory",
                         kp_temporary_directory());
    if (status != KP_EXIT_BAD_INPUT && !save(output))
        status = kp_fail("cannot write %s: %s", output->path ? output->path : "the report",
                         strerror(errno));
    fclose(output->page.out);
    return status;
}
