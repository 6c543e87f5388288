/* What pytorch.c and pytorch_shims.S know of each other. */
#ifndef ERGON_HOOKS_PYTORCH_SHIMS_H
#define ERGON_HOOKS_PYTORCH_SHIMS_H

/* at::getStepCallbacksUnlessEmpty(RecordScope), which the dispatcher calls before every operator. */
#define OPERATOR_QUERY _ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE
/* at::getStepCallbacks(RecordScope), which a range that C++ code opens before any operator calls. */
#define RANGE_QUERY _ZN2at16getStepCallbacksENS_11RecordScopeE

#ifndef __ASSEMBLER__
#pragma GCC visibility push(hidden)

/* Where each interposed function jumps. At first, to a shim that calls pytorch_attach() and jumps again. */
extern _Atomic(void *) pytorch_operator_query;
extern _Atomic(void *) pytorch_range_query;

/* A RecordFunction start callback: calls pytorch_begin() and returns a null std::unique_ptr. */
void pytorch_start_callback(void);

void pytorch_attach(void);
void pytorch_begin(const void *record_function);

#pragma GCC visibility pop
#endif

#endif
