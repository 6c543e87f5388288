#include "_block.h"

#include <frameobject.h>

#include "_bytecode.h"
#include "_suspend.h"

#define CACHED_SITES 512

#ifdef Py_GIL_DISABLED
#define GUARDED_BY_GIL _Thread_local
#else
#define GUARDED_BY_GIL
#endif

#if PY_VERSION_HEX < 0x030b0000
static int PyFrame_GetLasti(PyFrameObject *frame)
{
    return frame->f_lasti * (PY_VERSION_HEX >= 0x030a0000 ? 2 : 1);
}

static PyObject *PyFrame_GetGenerator(PyFrameObject *frame)
{
    Py_XINCREF(frame->f_gen);
    return frame->f_gen;
}
#endif

/* Each holds a reference to its code, so that no other code gets that address. */
static GUARDED_BY_GIL struct site {
    PyCodeObject *code;
    int offset;
    unsigned flags;
} sites[CACHED_SITES];

static unsigned site_flags(PyFrameObject *frame)
{
    struct site found = {PyFrame_GetCode(frame), PyFrame_GetLasti(frame), 0};
    struct site *cached = &sites[((uintptr_t)found.code / 16 + (unsigned)found.offset / 2) % CACHED_SITES];
    bool is_known = cached->code == found.code && cached->offset == found.offset;
    found.flags = is_known ? cached->flags : bytecode_site_flags(found.code, found.offset);
    if (!is_known && found.flags & SITE_YIELDS)
        suspend_watch_generator(found.code);
    PyCodeObject *evicted = cached->code;
    *cached = found;
    Py_XDECREF(evicted);
    return found.flags;
}

/* The block is in the calling frame, unless a wrapper, an ExitStack or a contextmanager stands between. */
struct block block_find(void)
{
    struct block block = {0};
    PyFrameObject *frame = PyEval_GetFrame();
    Py_XINCREF(frame);
    while (frame) {
        unsigned site = site_flags(frame);
        if (PyErr_Occurred())
            break;
        /* A generator that __enter__ drives is a context manager: what runs at its yield is inside it. */
        if (block.generator && site & SITE_IN_ENTER)
            block.generator = NULL;
        if (block.generator && !(site & SITE_DELEGATES))
            break;
        block.awaits |= (site & SITE_AWAITS) != 0;
        if (!block.generator && site & SITE_YIELDS) {
            PyObject *generator = PyFrame_GetGenerator(frame);
            block.generator = generator;
            Py_XDECREF(generator);
        } else if (site & SITE_ENTERS_BLOCK) {
            break;
        }
        Py_SETREF(frame, PyFrame_GetBack(frame));
    }
    Py_XDECREF(frame);
    return block;
}
