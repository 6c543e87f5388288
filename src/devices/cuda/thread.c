#include "devices/cuda/thread.h"

#include <pthread.h>
#include <time.h>

#include "base/clock.h"
#include "base/threads/background_thread.h"

int cuda_start_thread(void *(*run)(void *unused))
{
    pthread_t thread;
    int error = background_thread_start(&thread, run, NULL);
    if (error)
        return error;
    pthread_setname_np(thread, "ergon-cuda");
    pthread_detach(thread);
    return 0;
}

void cuda_sleep(uint64_t ns)
{
    nanosleep(&(struct timespec){.tv_sec = (time_t)(ns / NS_PER_S), .tv_nsec = (long)(ns % NS_PER_S)}, NULL);
}
