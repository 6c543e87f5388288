/* The archiver adds up and compresses a node's closed segments, and keeps the node's part of the run within
 * its size. */
#ifndef ERGON_NODE_ARCHIVER_ARCHIVER_H
#define ERGON_NODE_ARCHIVER_ARCHIVER_H

#include "format/record/block.h"
#include "node/settings.h"

/* Works on a thread of its own. Only one may run for a node of a run; it takes up wherever
 * an earlier one ended or was killed. `on_segment` must outlive it. Returns NULL if it cannot start. */
struct archiver *archiver_start(const struct node_settings *settings);

/* Archives every process of the node that has ended, and frees the archiver. Stop the sampler first. */
void archiver_stop(struct archiver *archiver);

/* Puts a warning or a loss in the run, as a process of ergon's own. Returns 0 or a negative errno. */
int archiver_record(const char *run, uint64_t run_id, enum block_kind kind, const char *text);

#endif
