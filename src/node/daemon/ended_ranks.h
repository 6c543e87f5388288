/* The ranks that have ended on this node. They are kept in a file, so that a node process which replaces a
 * dead one knows of them too. */
#ifndef ERGON_NODE_DAEMON_ENDED_RANKS_H
#define ERGON_NODE_DAEMON_ENDED_RANKS_H

#include <stddef.h>

#include "node/daemon/daemon.h"

/* `host` is this host's directory in the run. */
void ended_ranks_add(const char *host, uint32_t rank);

/* Moves the listed ranks into the job's count. Returns the news for the node's last client. */
enum node_message_kind ended_ranks_report(const char *host, const struct node_settings *settings);

/* The same for ranks that are not listed. They must ascend, and are overwritten. */
enum node_message_kind ended_ranks_count_ended(const struct node_settings *settings, uint32_t *ranks,
                                               size_t count);

#endif
