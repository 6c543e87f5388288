#include "hooks/core/warn.h"

#include <stdarg.h>
#include <stdio.h>

#include <ergon/ergon.h>

void hook_warn(const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    ergon_warn(message);
}
