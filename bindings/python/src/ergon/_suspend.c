/* Python has no cheap event for a suspension: a profile function or a frame evaluator slows every call, and
 * event loops have nothing in common. But whoever resumes a generator or coroutine does so through a slot or
 * method of its type, so those are wrapped. One run of it, until it suspends or finishes, is a step. */
#include "_suspend.h"

#include <frameobject.h>

#include "_stack.h"

#if PY_VERSION_HEX >= 0x030b0000
#define THROW_PARAMETERS PyObject *const *arguments, Py_ssize_t count
#define THROW_ARGUMENTS arguments, count
#else
#define THROW_PARAMETERS PyObject *arguments
#define THROW_ARGUMENTS arguments
#endif

/* As in _tasks.py. The last three are what __await__(), asend() and athrow() return. */
enum {
    GENERATOR,
    COROUTINE,
    ASYNC_GENERATOR,
    COROUTINE_WRAPPER,
    ASEND,
    ATHROW,
    TYPE_COUNT
};

/* How each of those three begins. */
struct proxy {
    PyObject base;
    PyObject *generator;
};

static struct wrapped_type {
    PyTypeObject *type;
    PyTypeObject original;
    PyAsyncMethods as_async;
    getter delegate; /* gi_yieldfrom or cr_await */
    struct wrapped_method {
        PyMethodDef definition;
        PyCFunction original;
    } send, throw, close;
} types[TYPE_COUNT];

/* Steps on this thread that may end in an await. */
static _Thread_local size_t awaitable_steps;

static bool expects_yields;

struct step {
    const struct wrapped_type *type;
    PyObject *generator; /* or coroutine */
    size_t depth;
};

static inline struct step begin_step(PyObject *self)
{
    struct step step = {types, self, 0};
    while (step.type->type != Py_TYPE(self))
        step.type++;
    if (step.type >= &types[COROUTINE_WRAPPER])
        step.generator = ((struct proxy *)self)->generator;
    if (step.type != &types[GENERATOR]) {
        step.depth = stack_depth();
        awaitable_steps++;
    }
    stack_unpark(step.generator);
    return step;
}

static inline void end_step(const struct step *step, bool gave_value)
{
    if (step->type == &types[GENERATOR]) {
        if (gave_value)
            stack_park_generator(step->generator);
        return;
    }
    awaitable_steps--;
    if (gave_value) {
        stack_park_above(step->depth, step->generator);
        return;
    }
    /* This is how an async generator yields. */
    if (step->type >= &types[ASEND] && PyErr_ExceptionMatches(PyExc_StopIteration))
        stack_park_generator(step->generator);
    /* A coroutine leaves its open spans to its caller, but a task must not leave them to the next task. */
    if (!awaitable_steps)
        stack_park_above(step->depth, NULL);
}

/* throw() and close() go straight to the innermost of a chain of `await` or `yield from`, past the slots. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than throw() itself goes */
static void visit_delegates(PyObject *outer, void (*going_in)(const void *), void (*coming_out)(const void *))
{
    if (!PyGen_CheckExact(outer) && !PyCoro_CheckExact(outer))
        return;
    PyObject *inner = types[PyGen_CheckExact(outer) ? GENERATOR : COROUTINE].delegate(outer, NULL);
    if (going_in && inner != Py_None)
        going_in(inner);
    visit_delegates(inner, going_in, coming_out);
    if (coming_out)
        coming_out(inner);
    Py_DECREF(inner);
}

static struct step begin_interruption(PyObject *self)
{
    struct step step = begin_step(self);
    visit_delegates(step.generator, stack_unpark, NULL);
    return step;
}

static __attribute__((noinline)) PyObject *take_next_step(PyObject *self)
{
    struct step step = begin_step(self);
    PyObject *result = step.type->original.tp_iternext(self);
    end_step(&step, result);
    return result;
}

/* Most programs run many generators, and leave no span open in any. */
static PyObject *wrap_next(PyObject *self)
{
    if (!PyGen_CheckExact(self) || __atomic_load_n(&expects_yields, __ATOMIC_RELAXED))
        return take_next_step(self);
    PyObject *result = types[GENERATOR].original.tp_iternext(self);
    if (result && __atomic_load_n(&expects_yields, __ATOMIC_RELAXED))
        stack_park_generator(self);
    return result;
}

static PyObject *wrap_send(PyObject *self, PyObject *value)
{
    struct step step = begin_step(self);
    PyObject *result = step.type->send.original(self, value);
    end_step(&step, result);
    return result;
}

static PyObject *wrap_throw(PyObject *self, THROW_PARAMETERS)
{
    struct step step = begin_interruption(self);
    PyObject *result = ((PyObject * (*)(PyObject *, THROW_PARAMETERS))(
                            void (*)(void))step.type->throw.original)(self, THROW_ARGUMENTS);
    if (result && step.type == &types[GENERATOR])
        visit_delegates(self, NULL, stack_park_generator);
    end_step(&step, result);
    return result;
}

/* What is still open in a closed coroutine is not its closer's. */
static void end_closing(const struct step *step)
{
    if (step->type != &types[GENERATOR])
        stack_park_above(step->depth, NULL);
    end_step(step, false);
}

static PyObject *wrap_close(PyObject *self, PyObject *nothing)
{
    struct step step = begin_interruption(self);
    PyObject *result = step.type->close.original(self, nothing);
    end_closing(&step);
    return result;
}

static void wrap_finalize(PyObject *self)
{
    /* An event loop takes it over, and closes it later. */
    if (PyAsyncGen_CheckExact(self) && PyThreadState_Get()->async_gen_finalizer) {
        types[ASYNC_GENERATOR].original.tp_finalize(self);
        return;
    }
    struct step step = begin_interruption(self);
    step.type->original.tp_finalize(self);
    end_closing(&step);
}

#if PY_VERSION_HEX >= 0x030a0000
static PySendResult wrap_send_slot(PyObject *self, PyObject *value, PyObject **result)
{
    struct step step = begin_step(self);
    PySendResult outcome = step.type->original.tp_as_async->am_send(self, value, result);
    if (outcome == PYGEN_RETURN && step.type >= &types[ASEND])
        stack_park_generator(step.generator);
    end_step(&step, outcome == PYGEN_NEXT);
    return outcome;
}
#else
/* Python 3.9 has no slot for sending, but calls the evaluator for every frame in any case. */
static _PyFrameEvalFunction original_evaluator;

static PyObject *evaluate(PyThreadState *thread, PyFrameObject *frame, int throws)
{
    if (!frame->f_gen || PyAsyncGen_CheckExact(frame->f_gen))
        return original_evaluator(thread, frame, throws);
    struct step step = begin_step(frame->f_gen);
    PyObject *result = original_evaluator(thread, frame, throws);
    end_step(&step, frame->f_stacktop);
    return result;
}
#endif

/* The type keeps its descriptors alive. */
static void *descriptor_of(PyTypeObject *type, const char *name)
{
    PyObject *descriptor = PyObject_GetAttrString((PyObject *)type, name);
    Py_DECREF(descriptor);
    return descriptor;
}

static void wrap_method(PyTypeObject *type, const char *name, struct wrapped_method *method,
                        PyCFunction wrapper)
{
    PyMethodDescrObject *descriptor = descriptor_of(type, name);
    *method = (struct wrapped_method){*descriptor->d_method, descriptor->d_method->ml_meth};
    method->definition.ml_meth = wrapper;
    descriptor->d_method = &method->definition;
}

static void wrap_type(struct wrapped_type *wrapped)
{
    PyTypeObject *type = wrapped->type;
    if (wrapped <= &types[ASYNC_GENERATOR])
        type->tp_finalize = wrap_finalize;
    if (wrapped == &types[ASYNC_GENERATOR])
        return;
    wrap_method(type, "send", &wrapped->send, wrap_send);
    wrap_method(type, "throw", &wrapped->throw, AS_METHOD(wrap_throw));
    wrap_method(type, "close", &wrapped->close, wrap_close);
    if (type->tp_iternext) {
        PyWrapperDescrObject *descriptor = descriptor_of(type, "__next__");
        descriptor->d_wrapped = (void *)(uintptr_t)wrap_next;
        type->tp_iternext = wrap_next;
    }
#if PY_VERSION_HEX >= 0x030a0000
    if (type->tp_as_async && type->tp_as_async->am_send) {
        wrapped->as_async = *type->tp_as_async;
        wrapped->as_async.am_send = wrap_send_slot;
        type->tp_as_async = &wrapped->as_async;
    }
#endif
}

static getter getter_of(PyTypeObject *type, const char *name)
{
    return ((PyGetSetDescrObject *)descriptor_of(type, name))->d_getset->get;
}

/* ergon._tasks, which is kept for good: a span may begin when nothing can be imported any more. */
static PyObject *helpers;

PyObject *suspend_call_python(const char *function, PyObject *arguments)
{
    return PyObject_CallMethod(helpers, function, "N", arguments);
}

bool suspend_watch(void)
{
    if (types[GENERATOR].type)
        return true;
    helpers = PyImport_ImportModule("ergon._tasks");
    PyObject *found = helpers ? suspend_call_python("resumable_types", PyTuple_New(0)) : NULL;
    if (!found)
        return false;
    for (int i = 0; i < TYPE_COUNT; i++) {
        types[i].type = (PyTypeObject *)PyTuple_GET_ITEM(found, i);
        types[i].original = *types[i].type;
    }
    Py_DECREF(found);
    types[GENERATOR].delegate = getter_of(&PyGen_Type, "gi_yieldfrom");
    types[COROUTINE].delegate = getter_of(&PyCoro_Type, "cr_await");
    for (int i = 0; i < TYPE_COUNT; i++)
        wrap_type(&types[i]);
#if PY_VERSION_HEX < 0x030a0000
    original_evaluator = _PyInterpreterState_GetEvalFrameFunc(PyInterpreterState_Get());
    _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState_Get(), evaluate);
#endif
    return true;
}

bool suspend_sees_awaits(void)
{
    return awaitable_steps;
}

#if PY_VERSION_HEX >= 0x030c0000
/* From Python 3.12, `for` and `yield from` resume a generator past its slots, but sys.monitoring sees it. */
static PyObject *on_running_generator(void (*act)(const void *))
{
    PyFrameObject *frame = PyEval_GetFrame();
    PyObject *generator = frame ? PyFrame_GetGenerator(frame) : NULL;
    if (generator)
        act(generator);
    Py_XDECREF(generator);
    Py_RETURN_NONE;
}

static PyObject *on_yield(PyObject *Py_UNUSED(nothing), PyObject *Py_UNUSED(event))
{
    return on_running_generator(stack_park_generator);
}

static PyObject *on_resume(PyObject *Py_UNUSED(nothing), PyObject *Py_UNUSED(event))
{
    return on_running_generator(stack_unpark);
}

static void monitor(PyCodeObject *code)
{
    static PyMethodDef yields = {"on_yield", on_yield, METH_VARARGS, NULL};
    static PyMethodDef resumes = {"on_resume", on_resume, METH_VARARGS, NULL};
    Py_XDECREF(suspend_call_python("monitor", Py_BuildValue("ONN", code, PyCFunction_New(&yields, NULL),
                                                            PyCFunction_New(&resumes, NULL))));
}
#endif

void suspend_watch_generator(PyCodeObject *code)
{
    if (!(code->co_flags & CO_GENERATOR))
        return;
    __atomic_store_n(&expects_yields, true, __ATOMIC_RELAXED);
#if PY_VERSION_HEX >= 0x030c0000
    monitor(code);
#endif
}
