#include "base/containers/name_list.h"

#include <stdarg.h>
#include <stdio.h>

#define MORE_SIZE sizeof " and 18446744073709551615 more"

void name_list_add(struct name_list *list, const char *format, ...)
{
    char item[sizeof list->text - MORE_SIZE - sizeof ", "];
    va_list arguments;
    va_start(arguments, format);
    size_t length = min_u64((size_t)vsnprintf(item, sizeof item, format, arguments), sizeof item - 1);
    va_end(arguments);
    char *end = list->text + list->length;
    size_t room = sizeof list->text - list->length;
    if (list->count++ == list->named && list->named < (list->most ? list->most : 5) &&
        list->length + length < sizeof item)
        list->length += (size_t)snprintf(end, room, "%s%s", list->named++ ? ", " : "", item);
    else
        snprintf(end, room, " and %zu more", list->count - list->named);
}
