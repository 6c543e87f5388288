#include "base/containers/heap.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/log.h"

#define LARGE_BLOCK (1 << 20)

void *heap_checked(void *memory)
{
    if (!memory) {
        log_message("out of memory");
        _Exit(2);
    }
    return memory;
}

void *heap_zeroed(size_t count, size_t size)
{
    return heap_checked(calloc(count ? count : 1, size));
}

void heap_clear(void *memory, size_t size)
{
    char *start = memory;
    size_t page = (size_t)getpagesize();
    size_t head = -(uintptr_t)start % page;
    size_t pages = size < LARGE_BLOCK ? 0 : (size - head) / page * page;
    if (!pages || madvise(start + head, pages, MADV_DONTNEED) != 0)
        head = pages = 0;
    memset(start, 0, head);
    memset(start + head + pages, 0, size - head - pages);
}

void *heap_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
    if (items && wanted <= *capacity)
        return items;
    size_t grown = max_u64(max_u64(wanted, *capacity * 2), 4);
    char *moved = heap_checked(reallocarray(items, grown, size));
    heap_clear(moved + *capacity * size, (grown - *capacity) * size);
    *capacity = grown;
    return moved;
}

char *heap_copy(const char *text, size_t length)
{
    return heap_checked(strndup(text, length));
}

char *heap_vformat(const char *format, va_list arguments)
{
    char *text = NULL;
    return heap_checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *heap_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = heap_vformat(format, arguments);
    va_end(arguments);
    return text;
}

char *heap_escape(const char *text, enum text_medium medium)
{
    size_t size = strlen(text) * TEXT_ESCAPE_GROWTH + 1;
    char *safe = heap_checked(malloc(size));
    text_escape(safe, size, text, medium);
    return safe;
}

void heap_append(char **text, const char *separator, const char *more)
{
    char *longer = heap_format("%s%s%s", *text ? *text : "", *text ? separator : "", more);
    free(*text);
    *text = longer;
}

void heap_append_format(char **text, const char *separator, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *more = heap_vformat(format, arguments);
    va_end(arguments);
    heap_append(text, separator, more);
}

void heap_free_at(void *pointer)
{
    free(*(void **)pointer);
}

#define PLAIN_IN_SHELL "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_+=/.,:@%"

void heap_append_word(char **text, const char *word)
{
    const char *quote = word[0] && !word[strspn(word, PLAIN_IN_SHELL)] ? "" : "'";
    heap_append(text, " ", quote);
    for (const char *next = word; *next; next++)
        heap_append(text, "", *next == '\'' ? "'\\''" : (char[]){*next, '\0'});
    heap_append(text, "", quote);
}
