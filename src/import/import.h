/* Makes a run of other tools' files. */
#ifndef ERGON_IMPORT_IMPORT_H
#define ERGON_IMPORT_IMPORT_H

#include "base/containers/map.h"

struct import_options {
    const char *output;         /* NULL for the next default directory */
    struct string_set patterns; /* of the counters to take; none takes all */
    char decimal_mark;          /* 0 to work it out */
    bool by_op_type;
};

/* Imports the files at or under `paths`, and prints the outcome. The run records `command`, which ends with
 * NULL. A failure leaves no run. */
bool import_run(const struct import_options *options, char **paths, int path_count, char **command);

#endif
