/* Prints the constructs of each Python or C file that is named, a file to a line, as JSON. */
#include "analyzer/load/constructs/c_statements.h"
#include "preload/stacks/python/python.h"

#include <stdio.h>

enum {
    LARGEST_FILE = 8 << 20,
    MOST_CONSTRUCTS = 1 << 16,
};

static struct kp_construct_record constructs[MOST_CONSTRUCTS];

static size_t find_in_c(const char *text, size_t size)
{
    KP_SCRATCH(scratch);
    kp_source_lines lines = {0};
    for (char *rest = kp_format(&scratch, "%.*s", (int)size, text); rest && *rest;)
        KP_PUSH_IN(&scratch, lines, strsep(&rest, "\n"));
    kp_constructs found = kp_find_c_constructs(&lines, &scratch);
    size_t count = 0;
    KP_EACH (each, found)
        if (count < MOST_CONSTRUCTS)
            constructs[count++] = (struct kp_construct_record){0,          each->kind, each->line,
                                                               each->body, each->last, each->next};
    return count;
}

int main(int count, char **paths)
{
    static char buffer[LARGEST_FILE];
    for (int i = 1; i < count; i++) {
        FILE *file = fopen(paths[i], "rb");
        if (!file)
            return 1;
        size_t size = fread(buffer, 1, sizeof buffer, file);
        fclose(file);
        /* At the buffer's end, a sanitizer sees any read past the text. */
        const char *text = memmove(buffer + sizeof buffer - size, buffer, size);
        size_t found = kp_is_c_source(paths[i])
                           ? find_in_c(text, size)
                           : kp_python_find_constructs(text, size, constructs, MOST_CONSTRUCTS);
        printf("[");
        for (const struct kp_construct_record *each = constructs; each < constructs + found; each++)
            printf("%s[%u,%u,%u,%u,%u]", each == constructs ? "" : ",", each->kind, each->line,
                   each->body, each->last, each->next);
        puts("]");
    }
    return 0;
}
