#include "_greenlets.h"

#include "_stack.h"
#include "_suspend.h"

PyObject *greenlets_modules;
Py_ssize_t greenlets_absent_for;

static _Thread_local struct {
    bool is_traced;
    const void *task;  /* NULL in the main greenlet */
    size_t main_depth; /* its spans stay open around the tasks, as those around asyncio.run() do */
} thread;

static PyObject *on_switch(PyObject *Py_UNUSED(nothing), PyObject *task)
{
    if (thread.task)
        stack_park_above(thread.main_depth, thread.task);
    else
        thread.main_depth = stack_depth();
    thread.task = task == Py_None ? NULL : task;
    if (thread.task)
        stack_unpark(task);
    Py_RETURN_NONE;
}

bool greenlets_in_task(void)
{
    if (thread.is_traced)
        return thread.task;
    Py_ssize_t size = PyDict_GET_SIZE(greenlets_modules);
    PyObject *greenlet = PyDict_GetItemString(greenlets_modules, "greenlet._greenlet");
    if (!greenlet) {
        __atomic_store_n(&greenlets_absent_for, size, __ATOMIC_RELAXED);
        return false;
    }
    static PyMethodDef callback = {"on_switch", on_switch, METH_O, NULL};
    thread.is_traced = true;
    Py_XDECREF(suspend_call_python("trace_greenlets",
                                   Py_BuildValue("ON", greenlet, PyCFunction_New(&callback, NULL))));
    return thread.task;
}
