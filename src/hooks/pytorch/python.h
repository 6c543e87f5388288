/* The ranges that PyTorch's Python code opens only while torch.profiler is on, such as torch.compile's. */
#ifndef ERGON_HOOKS_PYTORCH_PYTHON_H
#define ERGON_HOOKS_PYTORCH_PYTHON_H

#include <stdatomic.h>
#include <stdbool.h>

#include "base/util.h"

#pragma GCC visibility push(hidden)

extern atomic_bool pytorch_python_is_settled;
extern _Thread_local unsigned pytorch_python_ranges_seen __attribute__((tls_model("initial-exec")));

void pytorch_python_attach(void);

/* Call as each RecordFunction begins. The first on a thread of Python's takes the GIL, as any operator may.
 */
static inline void pytorch_python_notice_range(void)
{
    pytorch_python_ranges_seen++;
    if (UNLIKELY(!atomic_load_explicit(&pytorch_python_is_settled, memory_order_relaxed)))
        pytorch_python_attach();
}

#pragma GCC visibility pop

#endif
