/* What is known at a launch, kept under its correlation id until CUPTI's record of it arrives. */
#ifndef ERGON_DEVICES_CUDA_PENDING_LAUNCHES_H
#define ERGON_DEVICES_CUDA_PENDING_LAUNCHES_H

#include "devices/core/device.h"

/* False, with a warning, while more launches wait than CUPTI ever holds back: their records go elsewhere. */
bool pending_has_room(void);

/* For a call with one record. Returns false, having failed the launch, if memory has run out. If it
 * `is_counted`, it is recorded only after a second pending_release(), since its record may overtake its
 * counts. */
bool pending_add(uint32_t correlation, struct launch *launch, bool is_counted);

/* Each returns NULL if there is none. After the second, the caller releases or ends the launch. */
const struct launch *pending_peek(uint32_t correlation);
struct launch *pending_take(uint32_t correlation);

/* The last release records the launch, or fails it if it has no time. */
void pending_release(struct launch *launch);

/* For a call with any number of records, such as a graph's launch. Only the latest calls are remembered. */
void pending_remember(uint32_t correlation, struct origin origin);
bool pending_recall(uint32_t correlation, struct origin *origin);

/* This call has launched a kernel or a graph; a record of that call has come. */
void pending_expect(uint32_t correlation);
void pending_note_record(uint32_t correlation);

/* The latest call from which a record is expected, or 0; and whether that, or a later call's, has come. */
uint32_t pending_latest(void);
bool pending_has_heard(uint32_t correlation);

/* Warns that records have gone to another client of CUPTI. */
void pending_warn_of_loss(void);

/* Forgets the launches that wait, once a warning has said why they never will be recorded. */
void pending_abandon(void);

#endif
