/* The slots of a loaded file's global offset table, through which it calls functions by name. */
#ifndef ERGON_HOOKS_CORE_IMPORTS_H
#define ERGON_HOOKS_CORE_IMPORTS_H

#include "hooks/core/symbol.h"

struct import {
    const struct symbol_object *object;
    const char *name;
    void **slot;
    bool may_be_lazy;
    bool is_own; /* the file defines the function too */
};

void imports_visit(const struct symbol_object *object, void (*visit)(const struct import *import));

/* Returns the function that a call through the slot reaches, or NULL if there is nothing to wrap. It is also
 * NULL, with a warning, if the slot is not bound yet and could get any of several definitions. */
void *import_target(const struct import *import);

/* Warns if the slot cannot be written. */
void import_redirect(const struct import *import, void *function);

/* Binds a lazy slot to what import_target() gives. */
void import_bind_now(const struct import *import);

/* Says, once in a process, that calls through the slot are not recorded. */
void import_warn(const struct import *import, const char *cause);

#endif
