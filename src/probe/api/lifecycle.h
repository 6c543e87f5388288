/* What libergon does as it is loaded. */
#ifndef ERGON_PROBE_API_LIFECYCLE_H
#define ERGON_PROBE_API_LIFECYCLE_H

#include <stdbool.h>

/* The first that a constructor may have. So a static libergon starts before the program's own constructors,
 * and ends after its destructors. */
#define LIFECYCLE_PRIORITY 101

/* Reads the environment, once, and turns recording off if nothing is to be recorded. It runs at load, or at
 * the first call if that is earlier. Returns false only to a call that it has caused itself, or that comes
 * before libc has started. */
bool lifecycle_configure(void);

/* Adds the process to the run, when it first has something to record: creates its directory and meta file,
 * and sets `recorder.meta` or else `recorder.failed`. Only recorder_start() calls it. */
void process_files_create(void *unused);

/* Finds the process's namespaces and its clock. At load, so that forked children need only check them. */
void process_files_survey(void);

#endif
