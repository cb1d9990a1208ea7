/* A made-up interpreter, in which one word at a time changes. In a real one several change
 * together, which would hide a word that the evidence leaves out. */
#include "preload/core/recorder.h"
#include "preload/output/journal.h"
#include "preload/stacks/generated.h"
#include "preload/stacks/python/python.h"
#include "preload/stacks/sources.h"
#include "tests/unit/unit.h"

enum {
    OBJECTS = 4,
    ID_SLOTS = 64,
    CHANGES = 20000
};

struct code {
    const void *header, *type;
    const char *text;
    uint32_t first_line, version;
};

struct frame {
    const struct code *code;
    const struct frame *previous;
    uintptr_t position;
};

struct kp_compiling_runtime kp_julia_runtime;

static struct code codes[OBJECTS];
static struct frame frames[OBJECTS];
static const struct frame *cframes[OBJECTS];
static const struct frame **threads[OBJECTS];
static uintptr_t thread_state;

struct kp_python kp_python;
const struct kp_runtime kp_python_runtime = {.capture = kp_python_capture};

/* Every stack is known, so none is named. */
uint32_t kp_journal_recall(uint64_t key)
{
    (void)key;
    return 1;
}

void kp_journal_remember(uint64_t key, uint32_t id)
{
    (void)key, (void)id;
}

void kp_note_source_line(const char *name, uint32_t file, uint32_t line)
{
    (void)name, (void)file, (void)line;
}

uint32_t kp_journal_string(const char *text)
{
    (void)text;
    return 1;
}

uint32_t kp_journal_define(enum kp_record_kind kind, const void *record)
{
    (void)kind, (void)record;
    return 1;
}

void kp_record_own_time(uint64_t start)
{
    (void)start;
}

static void start_interpreter(void)
{
    static const uint64_t empty_string[8];
    kp_interpreter.runtime = &kp_python_runtime;
    kp_python.code_type = (uintptr_t)&kp_python;
    kp_python.layout = (struct kp_python_layout){
        .through_cframe = true,
        .object_type = offsetof(struct code, type),
        .frame_code = offsetof(struct frame, code),
        .frame_previous = offsetof(struct frame, previous),
        .frame_position = offsetof(struct frame, position),
        .code_file = offsetof(struct code, text),
        .code_name = offsetof(struct code, text),
        .code_version = offsetof(struct code, version),
    };
    for (uint32_t i = 0; i < OBJECTS; i++) {
        codes[i] = (struct code){NULL, &kp_python, (const char *)empty_string, 1, i + 1};
        frames[i].code = &codes[i];
    }
}

static void change_one_word(uint64_t *seed)
{
    size_t at = next_random(seed) % OBJECTS, to = next_random(seed) % OBJECTS;
    bool to_nothing = next_random(seed) % 8 == 0;
    switch (next_random(seed) % 7) {
    case 0:
        thread_state = to_nothing ? 0 : (uintptr_t)&threads[to];
        break;
    case 1:
        threads[at] = to_nothing ? NULL : &cframes[to];
        break;
    case 2:
        cframes[at] = to_nothing ? NULL : &frames[to];
        break;
    case 3:
        frames[at].previous = to < at ? &frames[to] : NULL;
        break;
    case 4:
        frames[at].code = &codes[to];
        break;
    case 5:
        frames[at].position = to;
        break;
    default:
        codes[at].version += OBJECTS;
    }
}

TEST(a_check_reads_only_what_a_walk_would_and_misses_no_change)
{
    start_interpreter();
    struct kp_id_cache cache = {(struct kp_id_slot[ID_SLOTS]){{0}}, ID_SLOTS, 0};
    struct kp_evidence kept[KP_STACK_EVIDENCE + 1], fresh[KP_STACK_EVIDENCE];
    uint64_t seed = 1;
    int held = 0;
    for (int i = 0; i < CHANGES; i++) {
        struct kp_interpreted_stack before = kp_interpreted_stack(&thread_state, &cache, kept);
        assert_int_not_equal(before.count, 0);
        kept[before.count] = kp_evidence_end(kept);
        change_one_word(&seed);
        struct kp_interpreted_stack after = kp_interpreted_stack(&thread_state, &cache, fresh);

        for (uint32_t word = 0; word < before.count; word++) {
            assert_true(word < after.count);
            assert_ptr_equal(kept[word].word, fresh[word].word);
            if (kept[word].value != fresh[word].value)
                break;
        }
        if (kp_evidence_holds(kept, before.count, kept->word)) {
            assert_int_equal(before.key, after.key);
            held++;
        }
    }
    assert_in_range(held, CHANGES / 10, CHANGES - CHANGES / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_check_reads_only_what_a_walk_would_and_misses_no_change),
    };
    return cmocka_run_group_tests_name("python_evidence", tests, NULL, NULL);
}
