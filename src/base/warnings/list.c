#include "base/warnings/list.h"

#include <string.h>

char *warning_vnew(const char *row, va_list arguments)
{
    char warning[4 * WARNING_SIZE];
    warning_vformat(warning, sizeof warning, row, arguments);
    return heap_copy(warning, strlen(warning));
}

char *warning_new(const char *row, ...)
{
    va_list arguments;
    va_start(arguments, row);
    char *warning = warning_vnew(row, arguments);
    va_end(arguments);
    return warning;
}

void warnings_add(struct string_set *warnings, const char *row, ...)
{
    va_list arguments;
    va_start(arguments, row);
    if (warnings)
        string_set_take(warnings, warning_vnew(row, arguments));
    va_end(arguments);
}

char *warning_words(const char *warning)
{
    return warning_to_words(heap_copy(warning, strlen(warning)));
}

char *warning_to_words(char *warning)
{
    return warning_text(warning, strlen(warning) + 1, warning);
}

void warnings_log(const struct string_set *warnings)
{
    VECTOR_EACH(warning, &warnings->strings)
        warning_log(*warning);
}
