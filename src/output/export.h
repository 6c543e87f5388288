/* The formats of an export. */
#ifndef ERGON_OUTPUT_EXPORT_H
#define ERGON_OUTPUT_EXPORT_H

#include "analysis/timeline/timeline.h"

struct export_request {
    const char *run;
    const char *path;
    const struct timeline_options *timeline;
    const char *metric;         /* or NULL */
    struct string_set warnings; /* for the format to add to */
};

struct export_format {
    const char *name;
    /* Writes through staged.h, and leaves the commit to its caller. Returns NULL, or a message for free(). */
    char *(*write)(struct export_request *request);
    bool is_timeline;
    bool takes_metric;
};

/* Ends with an entry that has no name. */
extern const struct export_format export_formats[];

char *perfetto_write(struct export_request *request);
char *chrome_write(struct export_request *request);
char *folded_write(struct export_request *request);
char *html_write(struct export_request *request);
char *rocprof_write(struct export_request *request);

#endif
