#include "base/containers/short_list.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/containers/heap.h"

#define SHORT_LIST_MAX 5

void short_list_add(struct short_list *list, const char *format, ...)
{
    char item[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item, sizeof item, format, arguments);
    va_end(arguments);
    if (++list->count <= SHORT_LIST_MAX)
        heap_append(&list->text, ", ", item);
    else if (list->count == SHORT_LIST_MAX + 1)
        heap_append(&list->text, " ", "and others");
}
