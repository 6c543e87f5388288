/* A binary that holds CPython: a python executable, a libpython, or a program that links it statically. */
#ifndef ERGON_STACKS_PYTHON_INTERPRETER_H
#define ERGON_STACKS_PYTHON_INTERPRETER_H

#include "base/containers/heap.h"
#include "stacks/binaries/binary.h"
#include "stacks/python/layout.h"

/* Addresses are the binary's own. */
struct interpreter {
    struct binary *binary;
    bool is_known; /* if not, only `version` is set */
    bool was_warned_of;
    uint32_t version; /* PY_VERSION_HEX, or 0 */
    struct python_layout layout;
    uint64_t runtime;
    uint64_t eval_start; /* of _PyEval_EvalFrameDefault, without its cold part; both 0 if it has no symbol */
    uint64_t eval_end;
    uint64_t clear_start; /* of the function that clears a frame at its return; 0 if it has no symbol */
    uint64_t clear_end;
    /* Only in a program that has code of its own too: its global functions, by address. */
    VECTOR(struct global_function {
        uint64_t start;
        uint64_t end;
        bool is_pythons;
    })
    functions;
};

bool interpreter_is_likely(const char *file_name);

/* Returns NULL if the binary holds none. */
struct interpreter *interpreter_find(struct binary *binary);
void interpreter_free(struct interpreter *interpreter);

/* Whether code in its binary is CPython's, and not that of a program that embeds it. */
bool interpreter_owns(const struct interpreter *interpreter, uint64_t address);

#endif
