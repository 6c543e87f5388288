/* The slots of a loaded file's global offset table through which it calls functions of other files. */
#ifndef ERGON_HOOKS_MPI_IMPORTS_H
#define ERGON_HOOKS_MPI_IMPORTS_H

#include "hooks/symbol.h"

struct import {
    const struct symbol_object *object;
    const char *name;
    void **slot;
    bool may_be_lazy;
};

void imports_visit(const struct symbol_object *object, void (*visit)(const struct import *import));

/* Finds the function that a call through the slot reaches, or NULL if there is nothing to wrap. Returns false
 * if the slot is not bound yet, and it is not certain which of several definitions it will get. */
bool import_target(const struct import *import, void **target);

/* Returns false if the slot cannot be written. */
bool import_redirect(const struct import *import, void *function);

#endif
