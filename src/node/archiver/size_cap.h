/* Keeps a node's archive within its share of --max-size, by dropping its oldest volumes. Since compressed
 * segments go into a few volumes that are dropped whole, a run ends with few files and needs no last copy. */
#ifndef ERGON_NODE_ARCHIVER_SIZE_CAP_H
#define ERGON_NODE_ARCHIVER_SIZE_CAP_H

#include "analysis/host/host.h"
#include "node/archiver/archiver.h"

uint64_t cap_share(const struct node_settings *settings);

/* The volume that the next item goes to, given its size before it is compressed. */
struct volume *cap_open_volume(struct summary *summary, uint64_t share_bytes, uint64_t next_bytes);

uint64_t cap_unarchived_bytes(const struct host *host);

/* Takes volumes out of the summary until all will fit, and gives its file. At the end, what could not be
 * archived counts too. */
void cap_pack_summary(struct host *host, uint64_t share_bytes, bool at_end, byte_string *file);

/* One part in so many of a node's share may wait to be archived. */
#define CAP_BACKLOG_PARTS 8

/* Whether this node's files take more than that. */
bool cap_is_near(const struct node_settings *settings);

#endif
