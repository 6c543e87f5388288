/* The calls into libergon. It is found at run time, so that the package builds and imports without it. */
#ifndef ERGON_PYTHON_LIBERGON_H
#define ERGON_PYTHON_LIBERGON_H

#include <stdint.h>

#define EACH_CALL(X)                                                                                         \
    X(uint32_t, name, (const char *))                                                                        \
    X(void, begin, (uint32_t))                                                                               \
    X(void, end, (uint32_t))                                                                                 \
    X(uint64_t, async_begin, (uint32_t))                                                                     \
    X(void, async_end, (uint64_t))                                                                           \
    X(uint64_t, current, (void))                                                                             \
    X(void, assist_begin, (uint64_t))                                                                        \
    X(void, assist_end, (void))                                                                              \
    X(void, phase, (uint32_t))                                                                               \
    X(void, pause, (void))                                                                                   \
    X(void, resume, (void))                                                                                  \
    X(int, active, (void))                                                                                   \
    X(void, warn, (const char *))

#define DECLARE(result, call, parameters) result(*call) parameters; /* NOLINT(bugprone-macro-parentheses) */
struct libergon {
    EACH_CALL(DECLARE)
};

extern struct libergon ergon __attribute__((visibility("hidden")));

#endif
