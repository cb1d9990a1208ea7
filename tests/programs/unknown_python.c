/* Preloaded, this makes a C program look like an interpreter whose frames kprobe cannot read. */
const char *Py_GetVersion(void);

const char *Py_GetVersion(void)
{
    return "3.99.0 (main)";
}
