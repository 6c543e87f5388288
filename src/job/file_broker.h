/* `ergon run`, or its keeper, opens a process's files for it once the process cannot: after a change of user
 * or of root, or once the run has been renamed.
 *
 * The launcher hands over descriptors and gives away no directory, so a process that has dropped its rights
 * can write to its own files and to nothing else. Requests go to the socket of launcher_socket.h. */
#ifndef ERGON_JOB_FILE_BROKER_H
#define ERGON_JOB_FILE_BROKER_H

#include "job/launcher_socket.h"

/* These three are the probe's, and return a negative errno on failure. */

/* As layout_create_process(). */
int broker_create_process(const struct plan *plan, uint64_t member_start_ns, char directory[PATH_MAX]);

/* Returns a descriptor for writing the caller's meta file or one of its segments. */
int broker_open(const struct plan *plan, const char *path, bool create);

/* As buffer_link(), for a pool that is a System V segment. */
int broker_link(const struct plan *plan, const char *directory, uint32_t lane, const char *pool);

/* Replies to a request of those three. Returns false for any other, which is yet to be replied to. */
bool broker_answer(const struct plan *plan, int socket, struct launcher_request *request);

#endif
