/* Which release a libtorch belongs to. The library itself exports no version. */
#ifndef ERGON_HOOKS_PYTORCH_VERSION_H
#define ERGON_HOOKS_PYTORCH_VERSION_H

#include <stdbool.h>

struct pytorch_version {
    unsigned major;
    unsigned minor;
};

/* Reads it from the name of the file `library`, or from the files installed with it. Not reentrant. */
bool pytorch_version_find(const char *library, struct pytorch_version *version);

#endif
