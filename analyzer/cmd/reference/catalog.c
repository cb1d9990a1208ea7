#include "analyzer/cmd/reference/catalog.h"

#include "analyzer/cmd/command.h"
#include "analyzer/cmd/programs/install.h"
#include "analyzer/cmd/programs/process.h"
#include "analyzer/util/text.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

enum {
    WORKLOAD_FIELDS = 11
};

/* These race only if they are asked for. */
static const char *const other_back_ends[] = {"taichi-vulkan", "taichi-opengl", "taichi-cpu",
                                              "vulkan", NULL};

static bool is_usual(const struct kp_contestant_entry *contestant)
{
    const char *const *other = other_back_ends;
    while (*other && strcmp(*other, contestant->name) != 0)
        other++;
    return !*other;
}

static const struct kp_workload_entry *workload_named(const struct kp_catalog *catalog,
                                                      const char *name)
{
    KP_EACH (workload, catalog->workloads)
        if (!strcmp(workload->name, name))
            return workload;
    return NULL;
}

static struct kp_contestant_entry *contestant_named(const struct kp_catalog *catalog,
                                                    const char *workload, const char *name)
{
    KP_EACH (contestant, catalog->contestants)
        if (!strcmp(contestant->workload, workload) && !strcasecmp(contestant->name, name))
            return contestant;
    return NULL;
}

static void add_line(struct kp_catalog *catalog, char *line)
{
    const char *field[WORKLOAD_FIELDS];
    int count = 0;
    while (count < WORKLOAD_FIELDS && line)
        field[count++] = strsep(&line, "\t");
    if (count == WORKLOAD_FIELDS && !strcmp(field[0], "workload"))
        KP_PUSH(catalog->workloads,
                (struct kp_workload_entry){field[1], field[2], *field[3] - '0', field[4], field[5],
                                           field[6], field[7], field[8], field[9], field[10]});
    else if (count == 3 && !strcmp(field[0], "contestant"))
        KP_PUSH(catalog->contestants, (struct kp_contestant_entry){field[1], field[2], NULL});
}

/* WORKLOAD_NAME.py or .sh. It takes the place of an earlier contestant of that name. */
static void add_twin(struct kp_catalog *catalog, const char *directory, const char *file,
                     struct kp_pool *pool)
{
    if (!kp_has_suffix(file, ".py") && !kp_has_suffix(file, ".sh"))
        return;
    char *name = kp_format(pool, "%.*s", (int)strlen(file) - 3, file);
    const char *workload = strsep(&name, "_");
    if (!name || !workload_named(catalog, workload))
        return;
    for (char *at = name; (at = strchr(at, '_'));)
        *at = '-';
    struct kp_contestant_entry *entry = contestant_named(catalog, workload, name);
    if (!entry)
        entry = KP_PUSH(catalog->contestants, (struct kp_contestant_entry){workload, name, NULL});
    entry->file = kp_format(pool, "%s/%s", directory, file);
    /* The same twin runs on other back ends, which it knows by the name that it is given. */
    const char *path = entry->file;
    for (const char *const *other = other_back_ends; *other && !strcmp(name, "taichi"); other++)
        if (kp_has_prefix(*other, name) && !contestant_named(catalog, workload, *other))
            KP_PUSH(catalog->contestants, (struct kp_contestant_entry){workload, *other, path});
}

static bool add_twins(struct kp_catalog *catalog, const char *directory, struct kp_pool *pool)
{
    struct dirent **entries;
    int count = scandir(directory, &entries, NULL, alphasort);
    if (count < 0) {
        kp_note("cannot look for twins in %s: %s", directory, strerror(errno));
        return false;
    }
    kp_pool_adopt(pool, entries);
    for (int i = 0; i < count; i++)
        add_twin(catalog, directory, ((struct dirent *)kp_pool_adopt(pool, entries[i]))->d_name,
                 pool);
    return true;
}

bool kp_read_catalog(struct kp_catalog *catalog, struct kp_pool *pool)
{
    *catalog = (struct kp_catalog){.directory = kp_kernels_directory(pool)};
    if (!catalog->directory)
        return false;
    catalog->program = kp_format(pool, "%s/kprobe-kernels", catalog->directory);
    struct kp_process lister;
    kp_start_process(&lister, (const char *[]){catalog->program, "--list", NULL},
                     (struct kp_process_options){0});
    for (const char *line; (line = kp_read_line(&lister));)
        add_line(catalog, kp_format(pool, "%s", line));
    const char *problem = kp_end_process(&lister, pool);
    if (problem)
        kp_note("%s: %s", catalog->program, problem);

    const char *own = getenv("KPROBE_TWINS");
    bool read = !problem && add_twins(catalog, catalog->directory, pool) &&
                (!own || !*own || add_twins(catalog, own, pool));
    kp_pool_adopt(pool, catalog->workloads.items);
    kp_pool_adopt(pool, catalog->contestants.items);
    return read;
}

const struct kp_workload_entry *kp_find_workload(const struct kp_catalog *catalog, const char *name)
{
    const struct kp_workload_entry *found = workload_named(catalog, name);
    if (found)
        return found;
    KP_SCRATCH(scratch);
    const char *names = "";
    KP_EACH (workload, catalog->workloads)
        names = kp_format(&scratch, "%s%s%s", names, *names ? ", " : "", workload->name);
    kp_note("there is no reference named '%s'; there are %s", name, names);
    return NULL;
}

const struct kp_contestant_entry *kp_find_contestant(const struct kp_catalog *catalog,
                                                     const char *workload, const char *name)
{
    KP_SCRATCH(scratch);
    const struct kp_contestant_entry *found = contestant_named(catalog, workload, name);
    if (!found) /* a package may be imported without the "py" in its name */
        found = contestant_named(catalog, workload, kp_format(&scratch, "py%s", name));
    if (!found)
        kp_note("%s has no contestant named '%s'; it has %s", workload, name,
                kp_list_contestants(&scratch, catalog, workload, ", ", true));
    return found;
}

const char *kp_list_contestants(struct kp_pool *pool, const struct kp_catalog *catalog,
                                const char *workload, const char *separator, bool all)
{
    const char *names = "";
    KP_EACH (contestant, catalog->contestants)
        if (!strcmp(contestant->workload, workload) && (all || is_usual(contestant)))
            names = kp_format(pool, "%s%s%s", names, *names ? separator : "", contestant->name);
    return names;
}
