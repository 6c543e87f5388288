/* File access that is safe inside the measured program: no allocation, and no cancellation point. */
#ifndef ERGON_BASE_FILE_H
#define ERGON_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/util.h"

/* The modes of all that is in a run, which holds command lines and the program's own names. */
#define FILE_PRIVATE 0600
#define DIRECTORY_PRIVATE 0700

/* Each of these returns a negative errno on failure. Descriptors are close-on-exec. */
int file_open(const char *path, int flags, mode_t mode);
ssize_t file_read(int fd, void *data, size_t size);
void file_close(int fd);

/* Writes all of `data` at `offset`. Fails with -EFBIG where the kernel would raise SIGXFSZ. */
int file_write_at(int fd, const void *data, size_t size, uint64_t offset);

/* Gives an empty file `size` zero bytes with room behind them, so that a mapping of it raises no SIGBUS. */
int file_allocate(int fd, size_t size);

bool file_is_named(int fd, const char *path);

/* Waits until a file, or a directory's entries, are on the disk. The path is a printf format. */
int file_sync(const char *path_format, ...) PRINTF_LIKE(1);

/* Gives `path` new contents at once, by way of PATH.new, which only one process may use at a time. If it
 * `syncs`, a power cut leaves the old contents or the new, until the directory is synced too. */
int file_replace(const char *path, const void *data, size_t size, bool syncs);

/* The end of that, for a caller that has written `temporary` itself: closes `fd` and renames the file, or
 * removes it after an error. Returns `error`, or else its own. */
int file_finish_replacing(int fd, const char *temporary, const char *path, int error);

/* Whether a file of `size` bytes is within the process's file-size limit. */
bool file_size_allowed(uint64_t size);

/* Reads a small text file, such as one in /proc or /sys, without the white space around it.
 * The path is a printf format. Returns the length. */
int file_read_text(char *text, size_t size, const char *path_format, ...) PRINTF_LIKE(3);

/* Formats a path into PATH_MAX bytes. Returns 0 or -ENAMETOOLONG. */
int file_path(char *path, const char *format, ...) PRINTF_LIKE(2);

/* Puts the current directory before a relative path, into PATH_MAX bytes. */
int file_absolute_path(char *absolute, const char *path);

/* Creates a private directory, and any missing parents as the umask has them. One that exists is no error. */
int file_make_directories(const char *path);

/* Gives `visit` each name in a directory, and unlike opendir() does not allocate. Returns 0 or a negative
 * errno. */
int file_each_name(const char *directory, void (*visit)(void *context, const char *name), void *context);

/* Whether a directory is another user's, in a place such as /tmp where anybody could have put it. */
bool file_is_planted(const char *directory);

/* If the directory that `fd` holds has been renamed from `path`, puts its new name there and returns true. */
bool file_follow(int fd, char *path);

/* ergon takes one part in so many of the limit on open files. */
#define FILE_LIMIT_SHARE 4

/* Moves a descriptor that will stay open out of the range that the program draws from, and closes the
 * original. The program thus keeps its lowest free number and its select() range. Returns -EMFILE when the
 * share of the descriptor limit that ergon allows itself is used up. */
int file_park(int fd);

/* Describes an errno without the allocation and locale lookups of strerror(). */
const char *file_error_text(int error);

#endif
