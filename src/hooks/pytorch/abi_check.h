/* Tries the hook's idea of libtorch's interface on the library that is loaded. A mangled name says nothing of
 * a structure's layout or of a result's type, and any release may change those. */
#ifndef ERGON_HOOKS_PYTORCH_ABI_CHECK_H
#define ERGON_HOOKS_PYTORCH_ABI_CHECK_H

#include "hooks/pytorch/abi.h"

/* Returns NULL, having set `scope_count`, or what is amiss. It leaves no callback behind. Not reentrant. */
const char *pytorch_trial(const struct libtorch *libtorch, unsigned *scope_count);

#endif
