/* A comma-separated list, for a message, that names only the first few. Not for libergon. */
#ifndef ERGON_BASE_CONTAINERS_SHORT_LIST_H
#define ERGON_BASE_CONTAINERS_SHORT_LIST_H

#include <stddef.h>

#include "base/util.h"

/* Zero it to start, and free() its text. */
struct short_list {
    char *text;
    size_t count;
};

void short_list_add(struct short_list *list, const char *format, ...) PRINTF_LIKE(2);

#endif
