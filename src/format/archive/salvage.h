/* Finds again, in a host's volumes, the processes that its summary lacks. */
#ifndef ERGON_FORMAT_ARCHIVE_SALVAGE_H
#define ERGON_FORMAT_ARCHIVE_SALVAGE_H

#include "format/archive/summary.h"

/* Adds them to the host's listing, so that their archived segments are read as if they were still files. */
void salvage_host(struct run_host *host, const struct summary *summary);

#endif
