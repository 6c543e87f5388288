/* Several counts in one SIMD register. Vectors are passed by address, since the way to pass them by value
 * depends on the instruction set. */
#ifndef ERGON_ANALYSIS_FOLD_COUNT_VECTOR_H
#define ERGON_ANALYSIS_FOLD_COUNT_VECTOR_H

#include <stdint.h>

#include "base/util.h"

/* x86-64 can compare vectors of 64-bit numbers well only with AVX2. */
#if defined(__x86_64__)
#define VECTOR_COUNTS 4
#define COUNT_VECTOR_OF(array) ((count_vector){(array)[0], (array)[1], (array)[2], (array)[3]})
#define WITH_SIMD __attribute__((target("avx2")))
#define CPU_HAS_SIMD() __builtin_cpu_supports("avx2")
#else
#define VECTOR_COUNTS 2
#define COUNT_VECTOR_OF(array) ((count_vector){(array)[0], (array)[1]})
#define WITH_SIMD
#define CPU_HAS_SIMD() true
#endif

typedef uint64_t count_vector __attribute__((vector_size(8 * VECTOR_COUNTS), aligned(8 * VECTOR_COUNTS)));

#define VECTORS_FOR(counts) (((counts) + VECTOR_COUNTS - 1) / VECTOR_COUNTS)

/* One count of an array of vectors, or of structures with a vector as their `.field`. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define COUNT_AT(vectors, field, index) ((vectors)[(index) / VECTOR_COUNTS] field[(index) % VECTOR_COUNTS])

/* A comparison of vectors gives all ones where it holds, and 0 elsewhere. */
#define WHERE(comparison) ((count_vector)(comparison))

/* From counts of 16 bits. The compiler makes one instruction of it. */
ALWAYS_INLINE void count_vector_widen(count_vector *counts, const uint8_t *shorts)
{
    typedef uint16_t unaligned_short __attribute__((aligned(1), may_alias));
    count_vector wide = {0};
    for (int i = 0; i < VECTOR_COUNTS; i++)
        wide[i] = ((const unaligned_short *)shorts)[i];
    *counts = wide;
}

ALWAYS_INLINE void count_vector_lower(count_vector *least, const count_vector *other)
{
    count_vector is_lower = WHERE(*other < *least);
    *least = (*least & ~is_lower) | (*other & is_lower);
}

ALWAYS_INLINE void count_vector_raise(count_vector *most, const count_vector *other)
{
    count_vector is_higher = WHERE(*other > *most);
    *most = (*most & ~is_higher) | (*other & is_higher);
}

#endif
