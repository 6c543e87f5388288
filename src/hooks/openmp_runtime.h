/* Finds the GOMP_* functions that a caller would have reached without the hooks.
 *
 * A process may hold several runtimes: each Python wheel brings its own. A region started in one while its
 * body asks another for its thread number computes wrong results. */
#ifndef ERGON_HOOKS_OPENMP_RUNTIME_H
#define ERGON_HOOKS_OPENMP_RUNTIME_H

#define GOMP_FUNCTIONS(X)                                                                                    \
    X(parallel)                                                                                              \
    X(parallel_reductions)                                                                                   \
    X(parallel_sections)                                                                                     \
    X(parallel_loop_static)                                                                                  \
    X(parallel_loop_dynamic)                                                                                 \
    X(parallel_loop_guided)                                                                                  \
    X(parallel_loop_nonmonotonic_dynamic)                                                                    \
    X(parallel_loop_nonmonotonic_guided)                                                                     \
    X(parallel_loop_runtime)                                                                                 \
    X(parallel_loop_nonmonotonic_runtime)                                                                    \
    X(parallel_loop_maybe_nonmonotonic_runtime)                                                              \
    X(parallel_start)                                                                                        \
    X(parallel_sections_start)                                                                               \
    X(parallel_loop_static_start)                                                                            \
    X(parallel_loop_dynamic_start)                                                                           \
    X(parallel_loop_guided_start)                                                                            \
    X(parallel_loop_runtime_start)                                                                           \
    X(parallel_end)                                                                                          \
    X(barrier)                                                                                               \
    X(barrier_cancel)                                                                                        \
    X(loop_end)                                                                                              \
    X(loop_end_cancel)                                                                                       \
    X(sections_end)                                                                                          \
    X(sections_end_cancel)                                                                                   \
    X(single_copy_start)                                                                                     \
    X(single_copy_end)                                                                                       \
    X(task)                                                                                                  \
    X(taskloop)                                                                                              \
    X(taskloop_ull)

#define GOMP_ENUMERATOR(name) NEXT_##name,
enum gomp_function {
    GOMP_FUNCTIONS(GOMP_ENUMERATOR) GOMP_FUNCTION_COUNT
};

/* Returns the definition for the file that holds `code`. If that file makes no OpenMP call, it was reached
 * by a tail call, and `region_code` decides unless it is NULL. Keeps errno. With no definition at all it
 * ends the process, as the dynamic linker would have. */
void *runtime_function(enum gomp_function function, const void *code, const void *region_code);

#endif
