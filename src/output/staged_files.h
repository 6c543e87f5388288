/* Files that get their names only once all of them are whole. An interrupt removes them. One set at a time.
 */
#ifndef ERGON_OUTPUT_STAGED_FILES_H
#define ERGON_OUTPUT_STAGED_FILES_H

#include <stdio.h>

/* Creates a hidden file in `directory`, and that if need be. Returns NULL with errno set. */
FILE *staged_open(const char *directory);

/* Opens what is to be called `path`, beside the file that it leads to if it is a link. "-" is stdout. That, a
 * pipe or a device is written as it is. Returns NULL with errno set. */
FILE *staged_open_as(const char *path);

/* Says what the file is to be called. Missing directories are made. */
void staged_name(FILE *stream, const char *path);

/* Closes the files and names them, or on any failure removes them. Returns NULL, or a message for free(). */
char *staged_commit(void);

/* Removes them, and the directories that were made for them. */
void staged_abandon(void);

/* Returns a message for free() about an errno; or NULL if that is 0. */
char *staged_error(const char *path, int error);

#endif
