/* What pytorch.c and pytorch_shims.S know of each other. */
#ifndef ERGON_HOOKS_PYTORCH_SHIMS_H
#define ERGON_HOOKS_PYTORCH_SHIMS_H

#pragma GCC visibility push(hidden)

/* These take the places of libtorch's two queries. */
void pytorch_operator_shim(void);
void pytorch_range_shim(void);

/* Where each jumps. At first, to code that calls pytorch_on_first_query() and jumps again. */
extern _Atomic(void *) pytorch_operator_query;
extern _Atomic(void *) pytorch_range_query;

/* A RecordFunction start callback: calls pytorch_begin() and returns a null std::unique_ptr. */
void pytorch_start_callback(void);

void pytorch_on_first_query(void);
void pytorch_begin(const void *record_function);

#pragma GCC visibility pop

#endif
