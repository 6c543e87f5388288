#include "_bytecode.h"

#include <opcode.h>
#include <stdbool.h>

#define MAY_AWAIT (CO_COROUTINE | CO_ASYNC_GENERATOR)
#define MAY_YIELD (CO_GENERATOR | CO_ASYNC_GENERATOR)

/* An instruction is two bytes: its operation and its argument. */
struct bytecode {
    PyCodeObject *code;
    const uint8_t *bytes;
    int size;
};

#if PY_VERSION_HEX >= 0x030b0000

#define DELEGATE SEND

/* The exception table's numbers have six bits a byte, the highest first. Bit 6 says that more follow. */
static int read_number(const uint8_t **cursor)
{
    int number = **cursor & 63;
    while (*(*cursor)++ & 64)
        number = number << 6 | (**cursor & 63);
    return number;
}

/* Returns where an exception at `offset` jumps to, or -1. */
static int handler_at(const struct bytecode *bytecode, int offset)
{
    const uint8_t *cursor = (const uint8_t *)PyBytes_AS_STRING(bytecode->code->co_exceptiontable);
    const uint8_t *end = cursor + PyBytes_GET_SIZE(bytecode->code->co_exceptiontable);
    while (cursor < end) {
        int start = 2 * read_number(&cursor);
        int size = 2 * read_number(&cursor);
        int handler = 2 * read_number(&cursor);
        read_number(&cursor);
        if (offset < start + size)
            return offset >= start ? handler : -1;
    }
    return -1;
}

/* A block is what its handler covers, directly or through the handlers of the statements in it. */
static bool is_covered_by(const struct bytecode *bytecode, int offset, int handler)
{
    /* Only code that was not made by the compiler can have a cycle. */
    for (int steps = 0; offset >= 0 && offset != handler && steps < bytecode->size; steps++)
        offset = handler_at(bytecode, offset);
    return offset == handler;
}

static unsigned describe_block(const struct bytecode *bytecode, int site)
{
    const uint8_t *bytes = bytecode->bytes;
    int start = site + 2;
    while (start < bytecode->size && bytes[start] == CACHE)
        start += 2;
    int handler = handler_at(bytecode, start);
    if (handler < 0 || handler + 2 >= bytecode->size || bytes[handler + 2] != WITH_EXCEPT_START ||
        handler == handler_at(bytecode, site))
        return 0;

    /* A RESUME follows each suspension. Its argument is 1 after `yield`, 2 after `yield from`, else 3. */
    unsigned flags = SITE_ENTERS_BLOCK;
    for (int offset = start; offset < bytecode->size; offset += 2)
        if (bytes[offset] == RESUME && is_covered_by(bytecode, offset, handler))
            flags |= (bytes[offset + 1] & 3) == 3 ? SITE_AWAITS : SITE_YIELDS;
    return flags;
}

#else

#define DELEGATE YIELD_FROM

static PyObject *PyCode_GetCode(PyCodeObject *code)
{
    Py_INCREF(code->co_code);
    return code->co_code;
}

/* A block runs from its SETUP_WITH to the handler that this names. */
static unsigned describe_block(const struct bytecode *bytecode, int site)
{
    const uint8_t *bytes = bytecode->bytes;
    while (site > 0 && bytes[site - 2] == EXTENDED_ARG)
        site -= 2;
    int length = bytes[site + 1];
    for (; bytes[site] == EXTENDED_ARG; site += 2)
        length = length << 8 | bytes[site + 3];
    if (bytes[site] != SETUP_WITH)
        return 0;

    unsigned flags = SITE_ENTERS_BLOCK;
    int end = site + 2 + length * (PY_VERSION_HEX >= 0x030a0000 ? 2 : 1);
    for (int offset = site; offset < end; offset += 2)
        if (bytes[offset] == YIELD_FROM && bytecode->code->co_flags & MAY_AWAIT)
            flags |= SITE_AWAITS;
        else if (bytes[offset] == YIELD_FROM || bytes[offset] == YIELD_VALUE)
            flags |= SITE_YIELDS;
    return flags;
}

#endif

static bool is_named(const PyCodeObject *code, const char *name)
{
    return PyUnicode_CompareWithASCIIString(code->co_name, name) == 0;
}

unsigned bytecode_site_flags(PyCodeObject *code, int offset)
{
    unsigned flags = 0;
    bool delegates = false;
    PyObject *bytes = PyCode_GetCode(code);
    if (!bytes) {
        PyErr_Clear();
    } else if (offset >= 0) {
        struct bytecode bytecode = {code, (const uint8_t *)PyBytes_AS_STRING(bytes),
                                    (int)PyBytes_GET_SIZE(bytes)};
        /* A frame that has made a call may be at one of the zeros that follow the instruction, its cache. */
        while (offset > 0 && !bytecode.bytes[offset])
            offset -= 2;
        flags = describe_block(&bytecode, offset);
        delegates = code->co_flags & CO_GENERATOR && bytecode.bytes[offset] == DELEGATE;
    }
    Py_XDECREF(bytes);
    if (!flags)
        flags =
            (code->co_flags & MAY_AWAIT ? SITE_AWAITS : 0) | (code->co_flags & MAY_YIELD ? SITE_YIELDS : 0);

    /* In these generators, a yield is how a task waits. */
    if (flags & SITE_YIELDS && (code->co_flags & CO_ITERABLE_COROUTINE || is_named(code, "__await__")))
        flags = (flags & ~SITE_YIELDS) | SITE_AWAITS;
    if (is_named(code, "__enter__") || is_named(code, "__aenter__"))
        flags |= SITE_IN_ENTER;
    return flags | (delegates ? SITE_DELEGATES : 0);
}
