/* The module's functions, and the span type, which is here for speed. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <dlfcn.h>
#include <stdatomic.h>
#include <structmember.h>

#include "_block.h"
#include "_greenlets.h"
#include "_libergon.h"
#include "_stack.h"
#include "_suspend.h"

struct libergon ergon;

/* Set during the import, and only if every call was found. */
static bool recording;

/* Returns text for C. A lone surrogate is escaped, as an error would show only in a recorded run. */
static PyObject *encode(PyObject *text)
{
    return PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace");
}

static bool is_text(PyObject *value)
{
    if (!PyUnicode_Check(value))
        PyErr_Format(PyExc_TypeError, "ergon needs a str here, not %.200s", Py_TYPE(value)->tp_name);
    return PyUnicode_Check(value);
}

/* Gives 0 while nothing is recorded. Returns false with an exception set. */
static bool find_unit(PyObject *name, uint32_t *unit)
{
    *unit = 0;
    if (!is_text(name))
        return false;
    if (!recording)
        return true;
    if (PyUnicode_IS_COMPACT_ASCII(name)) {
        *unit = ergon.name(PyUnicode_DATA(name));
        return true;
    }
    PyObject *bytes = encode(name);
    if (!bytes)
        return false;
    *unit = ergon.name(PyBytes_AS_STRING(bytes));
    Py_DECREF(bytes);
    return true;
}

/* `span` is None for one named after the function. */
static PyObject *decorate(PyObject *function, PyObject *span)
{
    PyObject *module = PyImport_ImportModule("ergon._decorate");
    PyObject *result = module ? PyObject_CallMethod(module, "decorate", "OO", function, span) : NULL;
    Py_XDECREF(module);
    return result;
}

/* It never changes, so one can be entered again, and by several threads. */
struct span {
    PyObject base;
    PyObject *name;
    uint32_t unit;
};

/* Once a process: a server would otherwise do it for each request. `guard` is a span or an assist. */
static void warn_once(atomic_bool *warned, const void *guard, const char *problem)
{
    if (atomic_exchange(warned, true))
        return;
    PyObject *message = PyUnicode_FromFormat("%A %s", guard, problem);
    if (message)
        ergon.warn(PyUnicode_DATA(message));
    else
        PyErr_Clear();
    Py_XDECREF(message);
}

static PyObject *open_entry(const struct entry *entry)
{
    if (!stack_enter(entry))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *enter_suspendable_block(struct entry *entry, bool look_at_frames)
{
    bool in_greenlet = greenlets_may_be_used() && greenlets_in_task();
    struct block block = look_at_frames && !PyErr_Occurred() ? block_find() : (struct block){0};
    if (PyErr_Occurred())
        return NULL;
    entry->generator = block.generator;
    if ((block.awaits || in_greenlet) && entry->kind == ENTRY_SPAN)
        entry->kind = ENTRY_ASYNC_SPAN;
    PyObject *result = open_entry(entry);
    if (result && block.awaits && !suspend_sees_awaits()) {
        stack_park_above(stack_depth() - 1, NULL);
        static atomic_bool warned;
        warn_once(&warned, entry->guard,
                  "has no counts, as its task was running when ergon was imported; "
                  "import ergon before the event loop starts");
    }
    return result;
}

static inline PyObject *enter_block(struct entry *entry, bool may_be_left_open)
{
    if (!recording)
        Py_RETURN_NONE;
    bool look_at_frames = may_be_left_open && block_may_suspend();
    return look_at_frames || greenlets_may_be_used() ? enter_suspendable_block(entry, look_at_frames)
                                                     : open_entry(entry);
}

static PyObject *exit_block(const void *guard, uint32_t unit)
{
    static atomic_bool warned;
    if (recording && !stack_exit(guard, unit))
        warn_once(&warned, guard,
                  "ended while later spans were open, so it holds their work and they count twice in "
                  "calls; end spans in reverse order, or use ergon.async_span()");
    Py_RETURN_NONE;
}

static PyObject *span_enter(struct span *span, PyObject *Py_UNUSED(nothing))
{
    return enter_block(&(struct entry){.guard = span, .unit = span->unit}, true);
}

/* For a decorated function, which ends the span before it returns. */
static PyObject *span_begin(struct span *span, PyObject *Py_UNUSED(nothing))
{
    return enter_block(&(struct entry){.guard = span, .unit = span->unit}, false);
}

static PyObject *span_exit(struct span *span, PyObject *const *Py_UNUSED(error), Py_ssize_t Py_UNUSED(count))
{
    return exit_block(span, span->unit);
}

static PyObject *span_call(PyObject *span, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"", NULL};
    PyObject *function = NULL;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:Span", names, &function))
        return NULL;
    return decorate(function, span);
}

/* An id means nothing in another process, so a copy is made from the name. */
static PyObject *span_reduce(struct span *span, PyObject *Py_UNUSED(nothing))
{
    PyObject *module = PyImport_ImportModule("ergon._core");
    PyObject *recipe =
        module ? Py_BuildValue("N(O)", PyObject_GetAttrString(module, "span"), span->name) : NULL;
    Py_XDECREF(module);
    return recipe;
}

static PyObject *span_repr(struct span *span)
{
    return PyUnicode_FromFormat("ergon.span(%R)", span->name);
}

static void span_free(struct span *span)
{
    Py_DECREF(span->name);
    PyObject_Free(span);
}

static PyMethodDef span_methods[] = {
    {"__enter__", AS_METHOD(span_enter), METH_NOARGS, NULL},
    {"__exit__", AS_METHOD(span_exit), METH_FASTCALL, NULL},
    {"_begin", AS_METHOD(span_begin), METH_NOARGS, NULL},
    {"__reduce__", AS_METHOD(span_reduce), METH_NOARGS, NULL},
    {0},
};

static PyMemberDef span_members[] = {
    {"name", T_OBJECT, offsetof(struct span, name), READONLY, "The name of the unit."},
    {0},
};

static PyTypeObject span_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "ergon.Span",
    .tp_doc = "A context manager and decorator, from span(). It can be kept, nested and shared by threads.",
    .tp_basicsize = sizeof(struct span),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = (destructor)span_free,
    .tp_repr = (reprfunc)span_repr,
    .tp_call = span_call,
    .tp_methods = span_methods,
    .tp_members = span_members,
};

static PyObject *make_span(PyObject *Py_UNUSED(module), PyObject *name)
{
    if (!PyUnicode_Check(name))
        return decorate(name, Py_None);
    uint32_t unit = 0;
    struct span *span = find_unit(name, &unit) ? PyObject_New(struct span, &span_type) : NULL;
    if (!span)
        return NULL;
    Py_INCREF(name);
    span->name = name;
    span->unit = unit;
    return &span->base;
}

static PyObject *async_begin(PyObject *Py_UNUSED(module), PyObject *name)
{
    uint32_t unit = 0;
    return find_unit(name, &unit) ? PyLong_FromUnsignedLongLong(unit ? ergon.async_begin(unit) : 0) : NULL;
}

static PyObject *current(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyLong_FromUnsignedLongLong(recording ? ergon.current() : 0);
}

/* Returns false with an exception set. */
static bool read_token(PyObject *number, uint64_t *token)
{
    *token = PyLong_AsUnsignedLongLong(number);
    return *token != UINT64_MAX || !PyErr_Occurred();
}

static PyObject *async_end(PyObject *Py_UNUSED(module), PyObject *number)
{
    uint64_t token = 0;
    if (!read_token(number, &token))
        return NULL;
    if (recording)
        ergon.async_end(token);
    Py_RETURN_NONE;
}

static PyObject *assist_begin(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count)
{
    if (count != 2)
        return PyErr_Format(PyExc_TypeError, "assist_begin() needs a guard and a token");
    struct entry entry = {.guard = arguments[0], .kind = ENTRY_ASSIST};
    return read_token(arguments[1], &entry.token) ? enter_block(&entry, true) : NULL;
}

static PyObject *assist_end(PyObject *Py_UNUSED(module), PyObject *guard)
{
    return exit_block(guard, 0);
}

static PyObject *call_plainly(void (*call)(void))
{
    if (recording)
        call();
    Py_RETURN_NONE;
}

static PyObject *pause_all(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return call_plainly(ergon.pause);
}

static PyObject *resume_all(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return call_plainly(ergon.resume);
}

static PyObject *set_phase(PyObject *Py_UNUSED(module), PyObject *name)
{
    uint32_t phase = 0;
    if (!find_unit(name, &phase))
        return NULL;
    if (phase)
        ergon.phase(phase);
    Py_RETURN_NONE;
}

static PyObject *active(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyBool_FromLong(recording && ergon.active());
}

static PyObject *add_warning(PyObject *Py_UNUSED(module), PyObject *message)
{
    PyObject *bytes = is_text(message) ? encode(message) : NULL;
    if (!bytes)
        return NULL;
    if (recording)
        ergon.warn(PyBytes_AS_STRING(bytes));
    Py_DECREF(bytes);
    Py_RETURN_NONE;
}

static PyObject *attach(PyObject *Py_UNUSED(module), PyObject *path)
{
    if (path != Py_None && !PyBytes_Check(path))
        return PyErr_Format(PyExc_TypeError, "attach() needs bytes or None");
    /* Global, so that what is loaded later records through this copy too. */
    void *library = dlopen(path == Py_None ? NULL : PyBytes_AS_STRING(path), RTLD_NOW | RTLD_GLOBAL);
    bool found = library != NULL;
#define FIND(result, call, parameters)                                                                       \
    found = found && (*(void **)&ergon.call = dlsym(library, "ergon_" #call));
    EACH_CALL(FIND)
    if (!found)
        return PyErr_Format(PyExc_OSError, "%s", dlerror());
    if (ergon.active() && !suspend_watch())
        return NULL;
    greenlets_modules = PyImport_GetModuleDict();
    Py_INCREF(greenlets_modules);
    recording = ergon.active();
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"span", make_span, METH_O,
     "span(name, /)\n--\n\nReturns a context manager and decorator for spans of the unit `name`.\n\n"
     "Given a function instead, decorates it, with its qualified name as the unit."},
    {"current", current, METH_NOARGS, "current()\n--\n\nReturns this thread's innermost span, for assist()."},
    {"set_phase", set_phase, METH_O, "set_phase(name, /)\n--\n\nPuts the whole process in a phase."},
    {"pause", pause_all, METH_NOARGS, "pause()\n--\n\nLeaves every thread out of the results."},
    {"resume", resume_all, METH_NOARGS, "resume()\n--\n\nEnds every pause."},
    {"active", active, METH_NOARGS, "active()\n--\n\nReturns whether this process records, paused or not."},
    {"warn", add_warning, METH_O, "warn(message, /)\n--\n\nAdds to the warnings of the report."},
    {"async_begin", async_begin, METH_O, NULL},
    {"async_end", async_end, METH_O, NULL},
    {"assist_begin", AS_METHOD(assist_begin), METH_FASTCALL, NULL},
    {"assist_end", assist_end, METH_O, NULL},
    {"attach", attach, METH_O, NULL},
    {0},
};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ergon._core", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddType(module, &span_type) != 0)
        Py_CLEAR(module);
#ifdef Py_GIL_DISABLED
    if (module)
        PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    return module;
}
