/* Greenlets, which gevent and eventlet are built on, are tasks that any call may suspend. */
#ifndef ERGON_PYTHON_GREENLETS_H
#define ERGON_PYTHON_GREENLETS_H

#include <Python.h>

#include <stdbool.h>

#pragma GCC visibility push(hidden)

extern PyObject *greenlets_modules;     /* sys.modules */
extern Py_ssize_t greenlets_absent_for; /* its size when it last had no greenlet */

static inline bool greenlets_may_be_used(void)
{
    return PyDict_GET_SIZE(greenlets_modules) != __atomic_load_n(&greenlets_absent_for, __ATOMIC_RELAXED);
}

/* Whether this thread runs a greenlet other than its main one, whose spans are then parked at each switch.
 * It may leave an exception set. */
bool greenlets_in_task(void);

#pragma GCC visibility pop

#endif
