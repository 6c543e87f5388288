/* Appends to one file from inside a program that may close or reuse any descriptor. */
#ifndef ERGON_FORMAT_RECORD_APPENDER_H
#define ERGON_FORMAT_RECORD_APPENDER_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A descriptor, and what tells whether it is still that of its file. */
struct held_file {
    int fd; /* -1 while none is held */
    uint64_t device;
    uint64_t inode;
    bool counts_links; /* some filesystems always say 0 */
};

struct appender {
    char path[PATH_MAX];
    struct held_file held;
    uint64_t size;
    uint64_t recycled; /* how much has been sent to the disk early */
};

/* If set, it is asked for a file that the process cannot open itself. Returns as file_open() does. */
extern int (*appender_broker)(const char *path, bool create);

/* Creates the file named by `appender->path`, which must not exist. Returns 0 or a negative errno. */
int appender_create(struct appender *appender);

/* Appends all of `data` or none of it. Returns 0, -ENOENT if the file was removed, or another negative errno.
 */
int appender_write(struct appender *appender, const void *data, size_t size);

/* Whether the file has no name left, in any directory. */
bool appender_is_removed(const struct appender *appender);

/* Sets room aside for that many more bytes, where the filesystem can, for when the disk is full. */
void appender_reserve(const struct appender *appender, size_t size);

/* Starts writing the newer part of the file to disk, and frees the cache of the older part. */
void appender_recycle_cache(struct appender *appender);

/* Parks `fd`, which may be a negative errno, and holds it. */
void held_file_take(struct held_file *file, int fd);

/* Takes up a descriptor's number, which held_file_close() frees for a file that needs it. */
void held_file_reserve(struct held_file *spare, const char *existing_path);

/* The same at less cost, given one that is reserved. */
void held_file_reserve_again(struct held_file *spare, const struct held_file *reserved);

void held_file_close(struct held_file *file);

/* Gives up the descriptor. A later write opens the file again. */
static inline void appender_close(struct appender *appender)
{
    held_file_close(&appender->held);
}

#endif
