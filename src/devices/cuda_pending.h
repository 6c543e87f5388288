/* What is known at a launch, kept under its correlation id until CUPTI's record of it arrives. */
#ifndef ERGON_DEVICES_CUDA_PENDING_H
#define ERGON_DEVICES_CUDA_PENDING_H

#include "devices/device.h"

/* For a call with one record. Returns false, having failed the launch, if memory has run out. With `held`, it
 * is recorded only after a second pending_release(), since its record may overtake its counts. */
bool pending_add(uint32_t correlation, struct launch *launch, bool held);

/* Returns NULL if there is none. The caller then releases or ends the launch. */
struct launch *pending_take(uint32_t correlation);

/* The last release records the launch, or fails it if it has no time. */
void pending_release(struct launch *launch);

/* For a call with any number of records, such as a graph's launch. Only the latest calls are remembered. */
void pending_remember(uint32_t correlation, struct origin origin);
bool pending_recall(uint32_t correlation, struct origin *origin);

#endif
