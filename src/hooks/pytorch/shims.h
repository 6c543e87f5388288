/* What pytorch.c and shims.S know of each other. */
#ifndef ERGON_HOOKS_PYTORCH_SHIMS_H
#define ERGON_HOOKS_PYTORCH_SHIMS_H

#pragma GCC visibility push(hidden)

/* These take the places of libtorch's two queries. */
void pytorch_operator_shim(void);
void pytorch_range_shim(void);

/* Where each jumps. At first, to code that calls pytorch_on_first_query() and jumps again. */
extern _Atomic(void *) pytorch_operator_query;
extern _Atomic(void *) pytorch_range_query;

void pytorch_on_first_query(void);

/* RecordFunction's start callbacks. Each calls its pytorch_begin function and returns a null unique_ptr. */
void pytorch_start_operator(void);
void pytorch_start_range(void);
void pytorch_start_trial(void);
void pytorch_begin_operator(const void *record_function);
void pytorch_begin_range(const void *record_function);
void pytorch_begin_trial(const void *record_function);

/* Calls one of the queries, which builds its C++ object at `result`. */
void pytorch_call_query(void *result, void *query, unsigned scope);

#pragma GCC visibility pop

#endif
