/* Where the process's records go. Most have a directory in the run. But files cost several times what a fork
 * does, so where processes are many, each starts in a batch (format/record/batch.h), and gets its directory
 * only if it outgrows that. All but one of these need the recorder's lock. */
#ifndef ERGON_PROBE_PROCESS_DIRECTORY_H
#define ERGON_PROBE_PROCESS_DIRECTORY_H

#include "format/record/batch.h"
#include "format/record/meta.h"

/* Before the next one. What it finds out serves forked children too. */
void process_directory_survey(void);

/* Gives a zeroed writer a directory, or else room in a batch. Returns 0 or a negative errno. */
int process_directory_prepare(struct meta_writer *meta);

/* When a process with the caller's pid last began to record: on the monotonic clock, UINT64_MAX for a time
 * that is not known, or 0 for never. Between process_directory_prepare() and process_directory_note_start().
 */
uint64_t process_directory_earlier_start(const struct meta_writer *meta);

void process_directory_note_start(void);

/* Makes the directory and its meta file, unless it has them. It takes the lock itself. Returns 0 or a
 * negative errno. */
int process_directory_require(void);

/* Holds a descriptor for a file that is to come, by when the program may have used up every other number. */
void process_directory_reserve(struct held_file *spare);

/* The batch that the process is in, and its first lane's buffer there; or NULL. */
const struct buffer_pool *process_batch(void);
struct buffer *process_batch_buffer(void);

/* Once the directory has all that the batch has. */
void process_batch_leave(void);

/* In a forked child. */
void process_batch_forget_parent(void);

#endif
