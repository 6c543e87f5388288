/* Python 3.10's code objects have no qualified name, so it comes from the classes and functions that enclose
 * them in their source file. */
#ifndef ERGON_STACKS_PYTHON_SCOPES_H
#define ERGON_STACKS_PYTHON_SCOPES_H

#include <sys/types.h>

#include "base/containers/map.h"

/* The files that were read. Zero it to start. */
struct source_files {
    struct map index;
    VECTOR(struct source_file *) files;
    size_t bytes;
};

/* `file` is as the process sees it. Returns a name for free(); or NULL if the file cannot be read, or has no
 * such function at that line. */
char *source_qualified_name(struct source_files *sources, pid_t pid, const char *file, uint32_t first_line,
                            const char *name);
void source_files_free(struct source_files *sources);

#endif
