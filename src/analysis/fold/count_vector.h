/* Several counts in one SIMD register. Vectors are passed by address, since the way to pass them by value
 * depends on the instruction set. */
#ifndef ERGON_ANALYSIS_FOLD_COUNT_VECTOR_H
#define ERGON_ANALYSIS_FOLD_COUNT_VECTOR_H

#include <string.h>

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

/* One count of an array of vectors. */
#define COUNT_AT(vectors, field, index) ((vectors)[(index) / VECTOR_COUNTS] field[(index) % VECTOR_COUNTS])

/* A comparison of vectors gives all ones where it holds, and 0 elsewhere. */
#define WHERE(comparison) ((count_vector)(comparison))

/* From counts of 16 bits. It reads 8 bytes. */
ALWAYS_INLINE void count_vector_widen(count_vector *counts, const uint8_t *shorts)
{
    static const uint64_t shifts[] = {0, 16, 32, 48};
    uint64_t word;
    memcpy(&word, shorts, sizeof word);
    *counts = ((count_vector){0} + word) >> COUNT_VECTOR_OF(shifts) & UINT16_MAX;
}

ALWAYS_INLINE void count_vector_lower(count_vector *least, const count_vector *other)
{
    *least ^= (*least ^ *other) & WHERE(*other < *least);
}

ALWAYS_INLINE void count_vector_raise(count_vector *most, const count_vector *other)
{
    *most ^= (*most ^ *other) & WHERE(*other > *most);
}

#endif
