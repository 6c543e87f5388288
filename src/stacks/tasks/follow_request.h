/* What an `ergon run` asks of its node's stack sampler. */
#ifndef ERGON_STACKS_TASKS_FOLLOW_REQUEST_H
#define ERGON_STACKS_TASKS_FOLLOW_REQUEST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Sample this process and all its descendants. */
struct follow_request {
    pid_t pid;
    uint32_t rank_plus_one;
    uint32_t pass;
    uint32_t hertz;    /* 0 for a rate that falls as the run goes on */
    uint64_t start_ns; /* monotonic; 0 for at once */
    uint64_t end_ns;   /* 0 for when the last of them ends, or the sampler stops */
    bool is_running;   /* otherwise it is a child with one thread, which is waiting to call exec() */
};

#endif
