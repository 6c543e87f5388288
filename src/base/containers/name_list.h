/* A comma-separated list, for a message, that names only the first few items and counts the rest. It does not
 * allocate. */
#ifndef ERGON_BASE_CONTAINERS_NAME_LIST_H
#define ERGON_BASE_CONTAINERS_NAME_LIST_H

#include "base/util.h"

/* The `most` for a list of events. */
#define NAME_LIST_EVENTS 12

/* Zero it to start. */
struct name_list {
    size_t most; /* to name; 0 stands for 5 */
    size_t count;
    size_t named;
    size_t length; /* of the names in `text` */
    char text[1100];
};

void name_list_add(struct name_list *list, const char *format, ...) PRINTF_LIKE(2);

#endif
