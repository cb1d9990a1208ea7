#include "analyzer/load/input/inputs.h"

#include "analyzer/load/import/import.h"
#include "analyzer/load/import/unread.h"
#include "analyzer/load/input/copies.h"
#include "analyzer/util/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DEEPEST_ARCHIVE = 2 /* zipped ranks in a zip; an archive can hold itself */
};

typedef KP_ARRAY(struct kp_trace_input) input_list;

struct search {
    struct kp_trace_inputs *inputs;
    const char *member; /* the name of the only one that is wanted, or NULL */
    uint32_t process;   /* the only one that is wanted, or KP_NONE */
    unsigned depth;     /* archives that have been entered */
};

static void add_file(struct search search, struct kp_trace_input input);

struct kp_trace_input kp_recording_at(const char *path)
{
    return (struct kp_trace_input){path, path, path, KP_FILE_KPT, KP_NONE};
}

static void add_problem(struct kp_trace_inputs *inputs, struct kp_trace_input input,
                        const char *problem)
{
    input.problem = kp_keep(&inputs->pool, problem);
    KP_PUSH(inputs->all, input);
}

/* What was asked for by name is never passed over. */
static void add_examined(struct search search, struct kp_trace_input input,
                         struct kp_examination examination)
{
    struct kp_trace_inputs *inputs = search.inputs;
    input.problem = examination.problem;
    if (input.was_found && examination.relevance != KP_A_TRACE) {
        if (examination.relevance == KP_OTHER_PROFILE)
            KP_PUSH(inputs->passed_over, input);
        return;
    }
    if (search.process != KP_NONE && input.kind != KP_FILE_SQLITE && !input.problem)
        input.problem = "#PID names a process of an Nsight Systems export, and this is none";
    if (search.process != KP_NONE)
        examination.processes = (kp_process_ids){&search.process, 1};
    else if (examination.processes.count <= 1) {
        KP_PUSH(inputs->all, input);
        return;
    }
    const char *name = input.name;
    KP_EACH (process, examination.processes) {
        input.name = kp_format(&inputs->pool, "%s#%u", name, *process);
        input.process = *process;
        KP_PUSH(inputs->all, input);
    }
}

/* In a folder, a trace that lost its start must not pass for another kind of file. But some of
 * what is named .json is other text. */
static struct kp_examination refuse_unknown(const struct kp_trace_input *input,
                                            const struct kp_head *head, struct kp_pool *pool)
{
    if (kp_has_prefix(head->bytes, "\xff\xfe") || kp_has_prefix(head->bytes, "\xfe\xff"))
        return (struct kp_examination){
            KP_A_TRACE, "the text is UTF-16; convert it with `iconv -f utf-16 -t utf-8`"};
    struct stat status;
    bool is_empty = stat(input->file, &status) == 0 && !status.st_size;
    bool is_text = head->size && strlen(head->bytes) == head->size;
    bool is_other = kp_naming_of(input->name) >= KP_NAMED_UNREAD ||
                    (is_text && kp_has_suffix(kp_unpacked_name(pool, input->name), ".json"));
    return (struct kp_examination){
        is_other ? KP_OTHER_FILE : KP_A_TRACE,
        is_empty ? "the file is empty"
                 : "not a kprobe trace, nor another profiler's JSON or SQLite"};
}

static struct kp_examination examine(struct kp_trace_input *input, const struct kp_head *head,
                                     struct kp_pool *pool)
{
    if (input->problem || input->kind == KP_FILE_KPT)
        return (struct kp_examination){KP_A_TRACE, input->problem};
    if (input->kind == KP_FILE_SQLITE)
        return kp_examine_database(input->file, pool);
    const char *unread = kp_unread_file(input->name, head->bytes, head->size, pool);
    if (input->kind == KP_FILE_JSON) {
        struct kp_examination examination = kp_examine_json(input->file, pool);
        if (!examination.problem || !unread)
            return examination;
    }
    return unread ? (struct kp_examination){KP_OTHER_PROFILE, unread}
                  : refuse_unknown(input, head, pool);
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(((const struct kp_trace_input *)left)->name,
                      ((const struct kp_trace_input *)right)->name);
}

/* As `gunzip -k` leaves them. */
static bool has_unpacked_twin(const input_list *files, const struct kp_trace_input *file)
{
    KP_SCRATCH(scratch);
    struct kp_trace_input twin = {kp_unpacked_name(&scratch, file->name)};
    return strcmp(twin.name, file->name) != 0 &&
           bsearch(&twin, files->items, files->count, sizeof twin, compare_names);
}

/* NOLINTBEGIN(misc-no-recursion): DEEPEST_ARCHIVE ends it */

/* Adds the traces among the files of a folder or an archive. Returns whether there are any. */
static bool add_traces_among(struct search search, input_list *files)
{
    struct kp_trace_inputs *inputs = search.inputs;
    size_t before = inputs->all.count;
    KP_SORT(*files, compare_names);
    for (enum kp_naming naming = 0; naming < KP_NAMED_OTHERWISE && inputs->all.count == before;
         naming++)
        KP_EACH (file, *files)
            if (kp_naming_of(file->name) == naming && !has_unpacked_twin(files, file))
                add_file(search, *file);
    return inputs->all.count > before;
}

/* If the folder has another profiler's output, the way forward from that is the one to give. Those
 * with names of their own come last. */
static void refuse_folder(struct kp_trace_inputs *inputs, struct kp_trace_input folder,
                          size_t passed_before)
{
    if (inputs->passed_over.count > passed_before) {
        struct kp_trace_input last = inputs->passed_over.items[inputs->passed_over.count - 1];
        inputs->passed_over.count = passed_before;
        last.was_found = folder.was_found;
        KP_PUSH(inputs->all, last);
    } else {
        add_problem(inputs, folder, "it holds no .kpt file, nor a .json or .sqlite trace");
    }
}

static void add_directory(struct search search, struct kp_trace_input directory)
{
    struct kp_trace_inputs *inputs = search.inputs;
    DIR *listing = opendir(directory.file);
    if (!listing) {
        add_problem(inputs, directory, strerror(errno));
        return;
    }
    input_list files = {0};
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (kp_naming_of(entry->d_name) == KP_NAMED_OTHERWISE)
            continue;
        struct kp_trace_input file =
            kp_recording_at(kp_format(&inputs->pool, "%s/%s", directory.name, entry->d_name));
        file.was_found = true;
        /* `kprobe run -o out.kpt` makes a directory. A broken link is a trace that was lost. */
        struct stat status;
        if (stat(file.file, &status) != 0 || S_ISREG(status.st_mode))
            KP_PUSH(files, file);
    }
    closedir(listing);
    size_t passed = inputs->passed_over.count;
    if (!add_traces_among(search, &files))
        refuse_folder(inputs, directory, passed);
    free(files.items);
}

/* Copies the members that could be wanted, beginning with `path`. The first may be the only one,
 * which is taken whatever its name. Returns how many there are in all, less hidden ones. */
static size_t copy_members(struct search search, const struct kp_trace_input *archive,
                           struct kp_unpacker *unpacker, const char *path, input_list *files)
{
    size_t count = 0;
    for (; path; path = kp_next_member(unpacker)) {
        if (*basename(path) == '.')
            continue;
        struct kp_trace_input member = *archive;
        member.name = kp_format(&search.inputs->pool, "%s/%s", archive->name,
                                path + (kp_has_prefix(path, "./") ? 2 : 0));
        member.was_found = true;
        if (search.member ? strcmp(member.name, search.member) == 0
                          : !count || kp_naming_of(path) != KP_NAMED_OTHERWISE) {
            kp_copy_member(search.inputs, &member, unpacker, &(struct kp_head){0});
            if (kp_skip_damage(unpacker))
                KP_PUSH(*files, member);
        }
        count++;
    }
    return count;
}

static void add_archive(struct search search, struct kp_trace_input archive,
                        struct kp_unpacker *unpacker, const char *first_path)
{
    struct kp_trace_inputs *inputs = search.inputs;
    if (++search.depth > DEEPEST_ARCHIVE) {
        add_problem(inputs, archive, "archives nest deeper than the limit of 2; unpack it first");
        return;
    }
    input_list files = {0};
    size_t count = copy_members(search, &archive, unpacker, first_path, &files);
    size_t passed = inputs->passed_over.count;
    const char *wanted = search.member;
    search.member = NULL;
    if (files.count && (wanted || (count == 1 && !unpacker->problem))) {
        files.items[0].was_found = archive.was_found;
        add_file(search, files.items[0]);
    } else if (wanted) {
        archive.name = wanted;
        add_problem(inputs, archive, unpacker->problem ?: "the archive has no such member");
    } else {
        bool has_traces = add_traces_among(search, &files);
        archive.was_found |= has_traces;
        if (unpacker->problem)
            add_problem(inputs, archive, unpacker->problem);
        else if (!has_traces)
            refuse_folder(inputs, archive, passed);
    }
    free(files.items);
}

/* A plain recording, of which a job may have thousands, needs no more than this. */
static bool is_plain_recording(const char *file)
{
    struct kp_head head = {0};
    int descriptor = open(file, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    ssize_t size = read(descriptor, head.bytes, KP_HEAD_SIZE);
    close(descriptor);
    head.size = (size_t)KP_MAX(size, 0);
    return kp_kind_of(&head) == KP_FILE_KPT;
}

static void add_file(struct search search, struct kp_trace_input input)
{
    struct kp_pool *pool = &search.inputs->pool;
    if (!search.member && (input.problem || is_plain_recording(input.file))) {
        input.kind = KP_FILE_KPT;
        add_examined(search, input, (struct kp_examination){KP_A_TRACE, input.problem});
        return;
    }
    KP_CLEANUP(kp_unpacker_deinit) struct kp_unpacker unpacker;
    kp_unpacker_init(&unpacker, input.file, pool);
    const char *path = kp_next_member(&unpacker);
    if (unpacker.is_archive) {
        add_archive(search, input, &unpacker, path);
        return;
    }
    if (search.member) {
        input.name = search.member;
        add_problem(search.inputs, input, strerror(ENOTDIR));
        return;
    }
    struct kp_head head = {0};
    if (path)
        kp_read_head(&unpacker, &head);
    input.kind = kp_kind_of(&head);
    input.problem = unpacker.problem;
    if (!input.problem && unpacker.is_compressed &&
        (input.kind == KP_FILE_KPT || input.kind == KP_FILE_SQLITE))
        kp_copy_member(search.inputs, &input, &unpacker, &head);
    add_examined(search, input, examine(&input, &head, pool));
}

/* NOLINTEND(misc-no-recursion) */

static void add_stream(struct search search, struct kp_trace_input input, int descriptor)
{
    if (descriptor < 0)
        input.problem = kp_keep(&search.inputs->pool, strerror(errno));
    else if (isatty(descriptor))
        input.problem = "it is a terminal; pipe a trace in, or name a file";
    else
        kp_copy_stream(search.inputs, &input, descriptor);
    add_file(search, input);
}

/* The file or folder that the word names, or names a part of. The search is told which part. */
static const char *find_whole(struct search *search, const char *word, struct kp_pool *pool)
{
    struct stat status;
    if (stat(word, &status) == 0)
        return word;
    struct search narrowed = *search;
    char *path = kp_format(pool, "%s", word), *mark = strrchr(path, '#');
    size_t digits = mark ? strspn(mark + 1, "0123456789") : 0;
    if (digits && digits <= 9 && !mark[1 + digits]) {
        narrowed.process = (uint32_t)strtoul(mark + 1, NULL, 10);
        *mark = 0;
    }
    while (stat(path, &status) != 0) {
        if (errno != ENOTDIR)
            return word;
        narrowed.member = narrowed.member ?: kp_keep(pool, path);
        *strrchr(path, '/') = 0;
    }
    if (!S_ISREG(status.st_mode))
        return word;
    *search = narrowed;
    return path;
}

void kp_add_trace_inputs(struct kp_trace_inputs *inputs, const char *word)
{
    struct search search = {inputs, .process = KP_NONE};
    if (strcmp(word, "-") == 0) {
        struct kp_trace_input input = kp_recording_at("/dev/stdin");
        input.name = "standard input";
        add_stream(search, input, STDIN_FILENO);
        return;
    }
    struct kp_trace_input input = kp_recording_at(find_whole(&search, word, &inputs->pool));
    struct stat status;
    if (stat(input.file, &status) != 0) {
        add_problem(inputs, input, strerror(errno));
    } else if (S_ISDIR(status.st_mode)) {
        add_directory(search, input);
    } else if (S_ISREG(status.st_mode)) {
        add_file(search, input);
    } else {
        int descriptor = open(input.file, O_RDONLY | O_CLOEXEC | O_NOCTTY);
        add_stream(search, input, descriptor);
        if (descriptor >= 0)
            close(descriptor);
    }
}

void kp_trace_inputs_deinit(struct kp_trace_inputs *inputs)
{
    KP_EACH (copy, inputs->copies)
        close(*copy);
    free(inputs->copies.items);
    free(inputs->all.items);
    free(inputs->passed_over.items);
    kp_pool_deinit(&inputs->pool);
}

const char *kp_load_input(struct kp_timeline *timeline, const struct kp_trace_input *input,
                          struct kp_kpt_tail *tail)
{
    if (input->problem)
        return input->problem;
    timeline->file = kp_intern(timeline, input->file);
    return input->kind == KP_FILE_KPT    ? kp_load_kpt(timeline, tail)
           : input->kind == KP_FILE_JSON ? kp_import_json(timeline)
                                         : kp_import_database(timeline, input->process);
}

bool kp_looks_like_trace(const char *word)
{
    KP_SCRATCH(scratch);
    const char *file = find_whole(&(struct search){0}, word, &scratch);
    struct stat status;
    bool exists = stat(file, &status) == 0;
    return kp_naming_of(file) != KP_NAMED_OTHERWISE || (exists && !S_ISREG(status.st_mode)) ||
           (exists && kp_glimpse_of(file).is_archive);
}

bool kp_holds_recording(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           kp_glimpse_of(path).kind == KP_FILE_KPT;
}
