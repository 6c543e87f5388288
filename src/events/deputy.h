/* `ergon run` opens a process's files for it once the process cannot, after a change of user or of root.
 *
 * The launcher hands over descriptors and gives away no directory, so a process that has dropped its rights
 * can write to its own files and to nothing else. Requests go to the socket of launcher.h. */
#ifndef ERGON_EVENTS_DEPUTY_H
#define ERGON_EVENTS_DEPUTY_H

#include <sys/types.h>

#include "events/plan.h"

/* These two are the probe's, and return a negative errno on failure. */

/* As layout_create_process(). */
int deputy_create_process(const struct plan *plan, char directory[PATH_MAX]);

/* Returns a descriptor for writing the caller's meta file or one of its segments. */
int deputy_open(const struct plan *plan, const char *path, bool create);

/* For the launcher, whose descendant `asker` must be. Returns false if `message` is no such request. */
bool deputy_answer(const struct plan *plan, int connection, pid_t asker, const char *message);

#endif
