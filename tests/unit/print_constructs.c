/* Prints the constructs of each Python file that is named, a file to a line, as JSON. */
#include "preload/stacks/python/python.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LARGEST_FILE = 8 << 20,
    MOST_CONSTRUCTS = 1 << 16,
};

int main(int count, char **paths)
{
    static char buffer[LARGEST_FILE];
    static struct kp_construct_record constructs[MOST_CONSTRUCTS];
    for (int i = 1; i < count; i++) {
        FILE *file = fopen(paths[i], "rb");
        if (!file)
            return 1;
        size_t size = fread(buffer, 1, sizeof buffer, file);
        fclose(file);
        /* At the buffer's end, a sanitizer sees any read past the text. */
        const char *text = memmove(buffer + sizeof buffer - size, buffer, size);
        size_t found = kp_python_find_constructs(text, size, constructs, MOST_CONSTRUCTS);
        printf("[");
        for (const struct kp_construct_record *each = constructs; each < constructs + found; each++)
            printf("%s[%u,%u,%u,%u,%u]", each == constructs ? "" : ",", each->kind, each->line,
                   each->body, each->last, each->next);
        puts("]");
    }
    return 0;
}
