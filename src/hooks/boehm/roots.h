/* libgc takes the data of every loaded file as roots, and the more roots there are, the less often it
 * collects. ergon's files hold none of the program's pointers, so it is not shown them. */
#ifndef ERGON_HOOKS_BOEHM_ROOTS_H
#define ERGON_HOOKS_BOEHM_ROOTS_H

#include "hooks/core/symbol.h"

void roots_hide_own_files(const struct symbol_object *libgc);

#endif
