/* Two things keep these ranges from RecordFunction's callbacks. The compiler tests the variable
 * torch.autograd.profiler._is_profiler_enabled, and then _RecordFunctionFast tests for a profiler itself.
 *
 * Other code also tests that variable, and acts differently if it is true: Inductor tunes and launches its
 * GPU kernels in another way. So while no profiler is on, the module's __getattr__ answers in its place,
 * according to who asks. All of it is in C, as the compiler would try to compile a Python function. */
#include "hooks/pytorch/python.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/types.h>

#include "base/dynamic_library.h"
#include "hooks/core/ranges.h"
#include "hooks/core/warn.h"

#define FLAG "_is_profiler_enabled"
#define FLAG_SETTER "_set_is_profiler_enabled"

/* From Python's stable ABI. */
#define METH_KEYWORDS 2
#define METH_O 8

typedef struct object object;

struct method {
    const char *name;
    object *(*function)(object *self, object *argument);
    int flags;
    const char *doc;
};

#define FUNCTIONS(NEEDED, OPTIONAL)                                                                          \
    NEEDED(int, Py_IsInitialized, void)                                                                      \
    NEEDED(void *, PyGILState_GetThisThreadState, void)                                                      \
    NEEDED(int, PyGILState_Ensure, void)                                                                     \
    NEEDED(void, PyGILState_Release, int)                                                                    \
    NEEDED(void, PyErr_Fetch, object **, object **, object **)                                               \
    NEEDED(void, PyErr_Restore, object *, object *, object *)                                                \
    NEEDED(void, PyErr_Clear, void)                                                                          \
    NEEDED(object *, PyErr_Format, object *, const char *, ...)                                              \
    NEEDED(object *, PyImport_GetModuleDict, void)                                                           \
    NEEDED(object *, PyModule_GetDict, object *)                                                             \
    NEEDED(object *, PyEval_GetGlobals, void)                                                                \
    NEEDED(object *, PyEval_GetFrame, void)                                                                  \
    NEEDED(object *, PyDict_GetItemString, object *, const char *)                                           \
    NEEDED(int, PyDict_SetItemString, object *, const char *, object *)                                      \
    NEEDED(int, PyDict_DelItemString, object *, const char *)                                                \
    NEEDED(object *, PyObject_GetAttrString, object *, const char *)                                         \
    NEEDED(object *, PyObject_CallFunctionObjArgs, object *, ...)                                            \
    NEEDED(int, PyObject_IsTrue, object *)                                                                   \
    NEEDED(object *, PyCFunction_NewEx, struct method *, object *, object *)                                 \
    NEEDED(const char *, PyUnicode_AsUTF8AndSize, object *, ssize_t *)                                       \
    NEEDED(void *, PyCFunction_GetFunction, object *)                                                        \
    NEEDED(ssize_t, PyLong_AsSsize_t, object *)                                                              \
    NEEDED(object *, PyBool_FromLong, long)                                                                  \
    NEEDED(object *, Py_BuildValue, const char *, ...)                                                       \
    NEEDED(void, Py_DecRef, object *)
LIBRARY_FUNCTIONS(functions, FUNCTIONS);
static object **PyExc_AttributeError;
static object *PyBaseObject_Type;

/* Where the variable does nothing but open a range. */
static const char *const range_modules[] = {
    "torch._dynamo.utils",
    "torch._functorch._aot_autograd.runtime_wrappers",
    "torch._inductor.output_code",
};

atomic_bool pytorch_python_is_settled;
_Thread_local unsigned pytorch_python_ranges_seen;

/* Of _RecordFunctionFast. */
static struct {
    object *(*enter)(object *self, object *nothing);
    object *(*exit)(object *self, object *error);
} fast;

/* Of every object. It is larger where Python has no GIL. */
static ssize_t header_size;

/* A _RecordFunctionFast begins with its name, and a built-in method with its struct method. */
static void *first_field(const object *instance)
{
    return *(void *const *)((const char *)instance + header_size);
}

/* Returns "" for anything but a str. */
static const char *text_of(object *value)
{
    const char *text = value ? PyUnicode_AsUTF8AndSize(value, NULL) : NULL;
    if (!text)
        PyErr_Clear();
    return text ? text : "";
}

static object *enter_range(object *self, object *nothing)
{
    unsigned seen = pytorch_python_ranges_seen;
    object *result = fast.enter(self, nothing);
    if (result && seen == pytorch_python_ranges_seen)
        range_begin(self, range_name(text_of(first_field(self))));
    return result;
}

static object *exit_range(object *self, object *error)
{
    range_end(self);
    object *result = fast.exit(self, error);
    if (result)
        return result;
    /* It objects if a profiler has started inside a range that would not have been entered without ergon. */
    PyErr_Clear();
    return Py_BuildValue("");
}

static bool caller_opens_range(void)
{
    object *globals = PyEval_GetGlobals();
    const char *module = text_of(globals ? PyDict_GetItemString(globals, "__name__") : NULL);
    size_t i = 0;
    while (i < ARRAY_SIZE(range_modules) && strcmp(module, range_modules[i]) != 0)
        i++;
    if (i == ARRAY_SIZE(range_modules))
        return false;
    /* This one runs an operator, for an empty range whose name is a list of values. */
    object *code = PyObject_GetAttrString(PyEval_GetFrame(), "f_code");
    object *function = code ? PyObject_GetAttrString(code, "co_name") : NULL;
    bool adds_data = strcmp(text_of(function), "add_record_function_data") == 0;
    Py_DecRef(function);
    Py_DecRef(code);
    return !adds_data;
}

static object *get_missing(object *variables, object *name)
{
    (void)variables;
    if (strcmp(text_of(name), FLAG) == 0)
        return PyBool_FromLong(caller_opens_range());
    return PyErr_Format(*PyExc_AttributeError, "module 'torch.autograd.profiler' has no attribute %R", name);
}

static object *set_flag(object *variables, object *value)
{
    if (PyObject_IsTrue(value) > 0)
        PyDict_SetItemString(variables, FLAG, value);
    else
        PyDict_DelItemString(variables, FLAG);
    PyErr_Clear();
    return Py_BuildValue("");
}

static ssize_t size_of(object *type)
{
    object *size = PyObject_GetAttrString(type, "__basicsize__");
    ssize_t bytes = size ? PyLong_AsSsize_t(size) : 0;
    Py_DecRef(size);
    return bytes;
}

/* Returns NULL unless it is a built-in method that takes its arguments as one object. */
static struct method *find_method(object *instance, const char *name)
{
    object *bound = PyObject_GetAttrString(instance, name);
    struct method *method = bound && PyCFunction_GetFunction(bound) ? first_field(bound) : NULL;
    Py_DecRef(bound);
    return method && method->flags <= METH_O && !(method->flags & METH_KEYWORDS) ? method : NULL;
}

static bool wrap_fast_range(object *type)
{
    header_size = size_of(PyBaseObject_Type);
    object *name = size_of(type) > header_size ? Py_BuildValue("s", "name") : NULL;
    object *instance = name ? PyObject_CallFunctionObjArgs(type, name, NULL) : NULL;
    struct method *enter =
        instance && first_field(instance) == name ? find_method(instance, "__enter__") : NULL;
    struct method *exit = enter ? find_method(instance, "__exit__") : NULL;
    Py_DecRef(instance);
    Py_DecRef(name);
    if (!exit)
        return false;
    fast.enter = enter->function;
    fast.exit = exit->function;
    exit->function = exit_range;
    enter->function = enter_range;
    return true;
}

static bool define(object *variables, struct method *method)
{
    object *function = PyCFunction_NewEx(method, variables, NULL);
    bool defined = function && PyDict_SetItemString(variables, method->name, function) == 0;
    Py_DecRef(function);
    return defined;
}

static bool answer_for_flag(object *variables)
{
    static struct method getter = {"__getattr__", get_missing, METH_O, NULL};
    static struct method setter = {FLAG_SETTER, set_flag, METH_O, NULL};
    object *flag = PyDict_GetItemString(variables, FLAG);
    if (!flag || !PyDict_GetItemString(variables, FLAG_SETTER) ||
        PyDict_GetItemString(variables, getter.name) || !define(variables, &getter) ||
        !define(variables, &setter))
        return false;
    Py_DecRef(set_flag(variables, flag));
    return true;
}

/* Returns NULL if the module is not loaded. */
static object *variables_of(const char *name)
{
    object *module = PyDict_GetItemString(PyImport_GetModuleDict(), name);
    return module ? PyModule_GetDict(module) : NULL;
}

static void attach_with_gil(void)
{
    object *profiler = variables_of("torch.autograd.profiler");
    /* An operator may run in the middle of `import torch`. */
    if (variables_of("torch") && !(profiler && PyDict_GetItemString(profiler, "record_function")))
        return;
    if (atomic_exchange(&pytorch_python_is_settled, true) || !profiler)
        return;
    /* PyTorch 1 has no such ranges. */
    object *native = variables_of("torch._C._profiler");
    object *type = native ? PyDict_GetItemString(native, "_RecordFunctionFast") : NULL;
    if (type && !(wrap_fast_range(type) && answer_for_flag(profiler)))
        hook_warn(WARN_TORCH_COMPILE_NOT_RECORDED);
}

static bool find_python(void)
{
    static const struct library_function variables[] = {
        {"PyExc_AttributeError", &PyExc_AttributeError, false},
        {"PyBaseObject_Type", &PyBaseObject_Type, false},
        {0}};
    return !library_bind(RTLD_DEFAULT, variables) && !library_bind(RTLD_DEFAULT, functions);
}

void pytorch_python_attach(void)
{
    static atomic_bool has_python;
    int saved_errno = errno;
    if (!has_python && find_python())
        has_python = true;
    if (!has_python || !Py_IsInitialized()) {
        pytorch_python_is_settled = true;
    } else if (PyGILState_GetThisThreadState()) {
        int state = PyGILState_Ensure();
        object *error[3];
        PyErr_Fetch(&error[0], &error[1], &error[2]);
        attach_with_gil();
        PyErr_Restore(error[0], error[1], error[2]);
        PyGILState_Release(state);
    }
    errno = saved_errno;
}
