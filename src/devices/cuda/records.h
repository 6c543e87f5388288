/* Turns CUPTI's activity records into dispatches. */
#ifndef ERGON_DEVICES_CUDA_RECORDS_H
#define ERGON_DEVICES_CUDA_RECORDS_H

#include "devices/cuda/api.h"

/* Before the first launch. */
void records_start(void);

/* `at_exit`: a record with no time is of work that is still running. */
void records_take(const CUpti_Activity *record, bool at_exit);

#endif
