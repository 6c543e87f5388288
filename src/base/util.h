/* Small macros that every layer uses. */
#ifndef ERGON_BASE_UTIL_H
#define ERGON_BASE_UTIL_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* In a function whose parameters end with `format, ...`: gives those to `vformat`, such as vsnprintf(). */
#define FORMAT_VARARGS(vformat, out, size, format)                                                           \
    do {                                                                                                     \
        va_list arguments_;                                                                                  \
        va_start(arguments_, format);                                                                        \
        vformat(out, size, format, arguments_);                                                              \
        va_end(arguments_);                                                                                  \
    } while (0)

/* The loop vanishes where the count is a small constant. */
#define FOR_UNROLLED(i, count) _Pragma("GCC unroll 8") for (uint32_t i = 0; (i) < (count); (i)++)

/* A binary search: how many of the indexes `i` below `count` pass the test. Those that do must come first. */
#define PARTITION_POINT(i, count, test)                                                                      \
    __extension__({                                                                                          \
        size_t low_ = 0;                                                                                     \
        for (size_t high_ = (count); low_ < high_;) {                                                        \
            size_t i = low_ + (high_ - low_) / 2; /* NOLINT(bugprone-macro-parentheses) */                   \
            if (test)                                                                                        \
                low_ = (i) + 1;                                                                              \
            else                                                                                             \
                high_ = (i);                                                                                 \
        }                                                                                                    \
        low_;                                                                                                \
    })

/* Keeps the compiler from moving memory accesses across it; emits no instruction. */
#define COMPILER_BARRIER() __asm__ volatile("" ::: "memory")

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Returns a - b, or 0 where b is the larger. */
static inline uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* `alignment` is a power of two. */
static inline size_t round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) & -alignment;
}

#endif
