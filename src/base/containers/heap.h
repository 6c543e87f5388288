/* Allocation for the ergon command, which ends with a message when memory runs out. Not for libergon. */
#ifndef ERGON_BASE_CONTAINERS_HEAP_H
#define ERGON_BASE_CONTAINERS_HEAP_H

#include <stdarg.h>
#include <stddef.h>

#include "base/text.h"
#include "base/util.h"

/* A growable array. Zero it to start, and free() its items. */
#define VECTOR(type)                                                                                         \
    struct {                                                                                                 \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                                \
        size_t count;                                                                                        \
        size_t capacity;                                                                                     \
    }

/* Makes room for `wanted` items; new room is zeroed. */
#define VECTOR_RESERVE(vector, wanted)                                                                       \
    ((vector)->items =                                                                                       \
         heap_grow((vector)->items, &(vector)->capacity, wanted, sizeof(__typeof__((vector)->items[0]))))

/* Adds an item and gives its address. */
#define VECTOR_PUSH(vector) (VECTOR_RESERVE(vector, (vector)->count + 1), &(vector)->items[(vector)->count++])

/* The address of an item. A vector that is too short first gets more, as from VECTOR_PUSH(). */
#define VECTOR_AT(vector, index)                                                                             \
    __extension__({                                                                                          \
        size_t at_ = (index);                                                                                \
        (vector)->count = max_u64((vector)->count, at_ + 1);                                                 \
        &VECTOR_RESERVE(vector, at_ + 1)[at_];                                                               \
    })

#define VECTOR_EACH(item, vector)                                                                            \
    for (__typeof__(*(vector)->items) *(item) = (vector)->items;                                             \
         (item) && (item) != (vector)->items + (vector)->count; (item)++)

/* Before a local pointer's declaration: it is freed when it goes out of scope. Give it a value at once. */
#define AUTO_FREE __attribute__((cleanup(heap_free_at)))
void heap_free_at(void *pointer);

/* Returns `memory`, unless it is NULL. */
void *heap_checked(void *memory) __attribute__((returns_nonnull));

void *heap_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *heap_grow(void *items, size_t *capacity, size_t wanted, size_t size) __attribute__((returns_nonnull));
char *heap_copy(const char *text, size_t length) __attribute__((returns_nonnull));
char *heap_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *heap_vformat(const char *format, va_list arguments) __attribute__((returns_nonnull));

/* Zeroes it. The whole pages of a large stretch are given back, and take no room until they are written. */
void heap_clear(void *memory, size_t size);

/* A copy made by text_escape(). */
char *heap_escape(const char *text, enum text_medium medium) __attribute__((returns_nonnull));

/* Appends to `*text`, which may be NULL, after `separator` unless it is. */
void heap_append(char **text, const char *separator, const char *more);

void heap_append_format(char **text, const char *separator, const char *format, ...) PRINTF_LIKE(3);

/* Appends a space, unless `*text` is NULL, and `word`, in quotes if a shell needs them. */
void heap_append_word(char **text, const char *word);

#endif
