/* Finds again, in a host's volumes, the processes that its damaged summary has lost. */
#ifndef ERGON_FORMAT_ARCHIVE_SALVAGE_H
#define ERGON_FORMAT_ARCHIVE_SALVAGE_H

#include "format/archive/summary.h"
#include "format/read/scanner.h"

/* Adds them to the host's listing, so that their archived segments are read as if they were still files. */
void salvage_host(struct run_host *host, const struct summary *summary);

/* Opens the cursor's segment, at its offset. Returns false, with nothing to close, unless it was salvaged. */
bool salvage_open_segment(struct scanner *scanner, const struct run_process *process,
                          const struct run_lane *lane, const struct lane_cursor *cursor);

/* For a lane with salvaged segments: the first index after a missing one that may have a segment. */
uint32_t salvage_next_segment(const struct run_lane *lane, uint32_t missing);

#endif
