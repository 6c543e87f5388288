/* The CUDA backend's own threads. */
#ifndef ERGON_DEVICES_CUDA_THREAD_H
#define ERGON_DEVICES_CUDA_THREAD_H

#include <stdint.h>

/* Starts a detached thread that takes none of the program's signals. Returns 0 or a negative errno. */
int cuda_start_thread(void *(*run)(void *unused));

/* A signal may cut it short. */
void cuda_sleep(uint64_t ns);

#endif
