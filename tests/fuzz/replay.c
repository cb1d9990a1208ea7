/* Stands in for libFuzzer in ordinary builds: runs the target on each file that is named. */
#include "tests/fuzz/harness.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    static uint8_t data[1 << 20];
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rbe");
        if (!file) {
            perror(argv[i]);
            return 1;
        }
        size_t size = fread(data, 1, sizeof data, file);
        fclose(file);
        LLVMFuzzerTestOneInput(data, size);
    }
    printf("%zu loaded\n", fuzz_files_loaded);
    return 0;
}
