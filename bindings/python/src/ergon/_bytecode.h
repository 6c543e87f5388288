/* What the instruction that a frame is running says of the `with` block that it may be entering. */
#ifndef ERGON_PYTHON_BYTECODE_H
#define ERGON_PYTHON_BYTECODE_H

#include <Python.h>

enum site_flags {
    SITE_ENTERS_BLOCK = 1, /* it is a `with` statement's call of __enter__ */
    SITE_AWAITS = 2,       /* that block has an await; or, at any other site, the function may have */
    SITE_YIELDS = 4,       /* the same, for a yield */
    SITE_DELEGATES = 8,    /* it is a `yield from` */
    SITE_IN_ENTER = 16,    /* the function is an __enter__ or __aenter__ */
};

/* Describes the instruction at `offset` bytes. It takes time in proportion to the code's size. */
unsigned bytecode_site_flags(PyCodeObject *code, int offset) __attribute__((visibility("hidden")));

#endif
