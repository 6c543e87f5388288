/* The formats of an export. */
#ifndef ERGON_OUTPUT_EXPORT_H
#define ERGON_OUTPUT_EXPORT_H

#include "base/map.h"

struct export_request {
    const char *run;
    const char *path;
    struct string_set warnings; /* for the format to add to */
};

struct export_format {
    const char *name;
    /* Writes through staged.h, and leaves the commit to its caller. Returns NULL, or a message for free(). */
    char *(*write)(struct export_request *request);
};

/* Ends with an entry that has no name. */
extern const struct export_format export_formats[];

char *rocprof_write(struct export_request *request);

#endif
