/* --on-segment: gives each closed segment to the user's command, exactly once. */
#ifndef ERGON_NODE_ARCHIVER_ON_SEGMENT_H
#define ERGON_NODE_ARCHIVER_ON_SEGMENT_H

#include "format/archive/detail.h"
#include "node/archiver/step.h"

/* Waits for the command. If that fails, the file is kept and a warning says so. Returns 0, or a negative
 * errno if the segment has not been handed over. */
int on_segment_run(struct archive *archive, const struct segment *segment, const byte_string *meta,
                   const byte_string *blocks);

/* Removes the directory for handed files, unless it holds something. */
void on_segment_tidy(const struct archive *archive);

#endif
