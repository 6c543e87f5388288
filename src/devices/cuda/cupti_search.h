/* Finds the CUPTI that suits the program. */
#ifndef ERGON_DEVICES_CUDA_CUPTI_SEARCH_H
#define ERGON_DEVICES_CUDA_CUPTI_SEARCH_H

#include "devices/cuda/api.h"

/* Returns a handle from dlopen(), or NULL with the cause. `driver_major` is that of the latest CUDA that the
 * driver serves, or 0 if there is no driver. */
void *cuda_open_cupti(int driver_major, char cause[CUDA_CAUSE_SIZE]);

#endif
