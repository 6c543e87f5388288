/* Parks the spans of a generator or coroutine when it suspends, and opens them again when it resumes. */
#ifndef ERGON_PYTHON_SUSPEND_H
#define ERGON_PYTHON_SUSPEND_H

#include <Python.h>

#include <stdbool.h>

#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

#pragma GCC visibility push(hidden)

/* Starts to follow every generator and coroutine of the process. Returns false with an exception set. */
bool suspend_watch(void);

/* Call before a span is left open at a yield of this code. It may leave an exception set. */
void suspend_watch_generator(PyCodeObject *code);

/* Whether an await on this thread would be seen. It is not, in a step that began before suspend_watch(). */
bool suspend_sees_awaits(void);

/* Calls a function of _tasks.py. It takes over `arguments`, a tuple, which is NULL after an error. */
PyObject *suspend_call_python(const char *function, PyObject *arguments);

#pragma GCC visibility pop

#endif
