/* Preloaded behind kprobe, this spoils one argument in each run of a twin. The program counts its
 * steps in that argument, so a count that comes again is the twin's. TAMPER says what it becomes.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef int setter(void *kernel, unsigned index, size_t size, const void *value);

setter clSetKernelArg;

int clSetKernelArg(void *kernel, unsigned index, size_t size, const void *value)
{
    static int highest, runs;
    setter *next = (setter *)dlsym(RTLD_NEXT, "clSetKernelArg");
    if (!next)
        next = (setter *)dlsym(dlopen(getenv("TAMPER_LOADER"), RTLD_LAZY), "clSetKernelArg");
    int number = 0;
    if (size != sizeof number || !value)
        return next(kernel, index, size, value);
    memcpy(&number, value, size);
    const char *how = getenv("TAMPER") ?: "";
    if (number > highest)
        highest = number;
    else if (number == highest)
        number = strcmp(how, "vary") == 0 ? number + ++runs : (int)strtol(how, NULL, 10);
    return next(kernel, index, size, &number);
}
