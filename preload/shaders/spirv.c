#include "preload/shaders/spirv.h"

#include <string.h>

/* From the SPIR-V specification. An instruction's first word has its length and its opcode. */
enum {
    HEADER_WORDS = 5,
    OP_ENTRY_POINT = 15,
    OP_EXECUTION_MODE = 16,
    OP_CONSTANT = 43,
    OP_CONSTANT_COMPOSITE = 44,
    OP_SPEC_CONSTANT = 50,
    OP_SPEC_CONSTANT_COMPOSITE = 51,
    OP_FUNCTION = 54,
    OP_DECORATE = 71,
    OP_EXECUTION_MODE_ID = 331,
    MODEL_GL_COMPUTE = 5,
    MODE_LOCAL_SIZE = 17,
    MODE_LOCAL_SIZE_ID = 38,
    DECORATION_SPEC_ID = 1,
    DECORATION_BUILT_IN = 11,
    BUILT_IN_WORKGROUP_SIZE = 25,
};

struct module {
    const uint32_t *words, *end;
    struct kp_specialisation given;
};

/* The next instruction with this opcode and at least so many words, after `at` unless that is NULL.
 */
static const uint32_t *next(const struct module *module, const uint32_t *at, uint32_t opcode,
                            uint32_t length)
{
    for (at = at ? at + (*at >> 16) : module->words + HEADER_WORDS;
         at < module->end && *at >> 16 && *at >> 16 <= (size_t)(module->end - at); at += *at >> 16)
        if ((*at & 0xffff) == opcode && *at >> 16 >= length)
            return at;
    return NULL;
}

#define EACH_INSTRUCTION(at, module, opcode, length) \
    for (const uint32_t *(at) = NULL; ((at) = next(module, at, opcode, length));)

size_t kp_spirv_declarations(const uint32_t *words, size_t count)
{
    struct module module = {words, words + count};
    const uint32_t *function = count > HEADER_WORDS ? next(&module, NULL, OP_FUNCTION, 1) : NULL;
    if (!function)
        return 0;
    module.end = function;
    EACH_INSTRUCTION (at, &module, OP_ENTRY_POINT, 4)
        if (at[1] == MODEL_GL_COMPUTE)
            return (size_t)(function - words);
    return 0;
}

static uint32_t value_of(const struct module *module, uint32_t id)
{
    uint32_t value = 0;
    EACH_INSTRUCTION (at, module, OP_DECORATE, 4)
        if (at[1] == id && at[2] == DECORATION_SPEC_ID &&
            module->given.find(module->given.context, at[3], &value))
            return value;
    const uint32_t opcodes[] = {OP_CONSTANT, OP_SPEC_CONSTANT};
    for (int i = 0; i < 2; i++)
        EACH_INSTRUCTION (at, module, opcodes[i], 4)
            if (at[2] == id)
                return at[3];
    return 0;
}

static void read_values(const struct module *module, const uint32_t *ids, uint32_t block[3])
{
    for (int i = 0; i < 3; i++)
        block[i] = value_of(module, ids[i]);
}

/* A constant that is marked as the work-group's size overrules the entry point's. */
static void read_built_in(const struct module *module, uint32_t block[3])
{
    const uint32_t opcodes[] = {OP_CONSTANT_COMPOSITE, OP_SPEC_CONSTANT_COMPOSITE};
    EACH_INSTRUCTION (mark, module, OP_DECORATE, 4)
        for (int i = 0;
             i < 2 && mark[2] == DECORATION_BUILT_IN && mark[3] == BUILT_IN_WORKGROUP_SIZE; i++)
            EACH_INSTRUCTION (at, module, opcodes[i], 6)
                if (at[2] == mark[1])
                    read_values(module, at + 3, block);
}

void kp_spirv_block(const uint32_t *words, size_t count, const char *entry,
                    struct kp_specialisation given, uint32_t block[3])
{
    if (count <= HEADER_WORDS)
        return;
    const struct module module = {words, words + count, given};
    uint32_t function = 0;
    EACH_INSTRUCTION (at, &module, OP_ENTRY_POINT, 4)
        if (at[1] == MODEL_GL_COMPUTE &&
            strncmp((const char *)&at[3], entry, ((*at >> 16) - 3) * sizeof *at) == 0)
            function = at[2];
    EACH_INSTRUCTION (at, &module, OP_EXECUTION_MODE, 6)
        if (at[1] == function && at[2] == MODE_LOCAL_SIZE)
            memcpy(block, at + 3, 3 * sizeof *block);
    EACH_INSTRUCTION (at, &module, OP_EXECUTION_MODE_ID, 6)
        if (at[1] == function && at[2] == MODE_LOCAL_SIZE_ID)
            read_values(&module, at + 3, block);
    read_built_in(&module, block);
}
