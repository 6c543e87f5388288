/* Adds the process to the run, when it first has something to record. */
#ifndef ERGON_PROBE_API_PROCESS_FILES_H
#define ERGON_PROBE_API_PROCESS_FILES_H

/* Creates the process's directory and meta file, and sets `recorder.meta` or else `recorder.failed`. Only
 * recorder_start() calls it. */
void process_files_create(void *unused);

#endif
