/* Checks that the loaded CUPTI lays out its callbacks and records as abi.h does, before they are trusted.
 *
 * Major versions whose headers have been compared with abi.h need no check. For any other, the first callback
 * must agree with the driver, and the first record of each kind with what its launch callback saw. */
#ifndef ERGON_DEVICES_CUDA_ABI_CHECK_H
#define ERGON_DEVICES_CUDA_ABI_CHECK_H

#include "devices/cuda/api.h"

/* Before anything is enabled. Returns false with the cause if CUPTI itself says that a record is too short.
 */
bool abi_check_start(char cause[CUDA_CAUSE_SIZE]);

/* Whether this driver call's data can be read. Never, once a check has failed. */
bool abi_check_admits_call(const CUpti_CallbackData *call);

/* Whether a record of this kind must still be checked. */
bool abi_check_is_in_doubt(CUpti_ActivityKind kind);
void abi_check_confirm(CUpti_ActivityKind kind);

/* Ends the recording, with a warning that names `what` did not agree. */
void abi_check_refute(const char *what);
bool abi_check_is_refuted(void);

/* What a kernel's launch and its record must share. `sizes` are the grid's and then the block's. */
uint64_t abi_check_fingerprint(const char *name, const uint32_t sizes[6]);

/* Whether it points to readable memory that starts as a name does. It may be any address. */
bool abi_check_is_name(const char *name);

#endif
