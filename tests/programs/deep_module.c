/* A Python module that finds the driver as Taichi's does. Tests import it with RTLD_DEEPBIND. */
#define Py_LIMITED_API 0x03090000
#include <Python.h>

#include "tests/programs/workload.h"

#include <dlfcn.h>

static PyObject *run(PyObject *module, PyObject *arguments)
{
    (void)module, (void)arguments;
    void *library = dlopen("libcuda.so", RTLD_LAZY);
    CHECK(!library);
#define FIND(name) dlsym(library, #name),
    run_workload(&(struct driver){DRIVER_FUNCTIONS(FIND)});
    return PyLong_FromLong(0);
}

PyMODINIT_FUNC PyInit_taichi_python(void);

PyMODINIT_FUNC PyInit_taichi_python(void)
{
    static PyMethodDef methods[] = {{"run", run, METH_NOARGS, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "taichi_python",
                                 .m_methods = methods};
    return PyModule_Create(&module);
}
