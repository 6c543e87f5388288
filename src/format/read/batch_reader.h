/* Finds the processes that have recorded in batches: see format/record/batch.h. For the rest of this folder.
 */
#ifndef ERGON_FORMAT_READ_BATCH_READER_H
#define ERGON_FORMAT_READ_BATCH_READER_H

#include "format/read/reader.h"

/* Adds the host's batches, and their members as its first processes. A process that leaves its batch makes
 * its directory first, so those are to be listed after this. */
void batch_list_members(struct run_host *host);

/* Reads a member again that was alive when it was listed. */
void batch_refresh_member(struct run_process *process, uint64_t run_id);

#endif
