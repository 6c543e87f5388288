/* Draws a thread's samples as nested slices. A slice lasts as long as consecutive samples have its frame. */
#ifndef ERGON_ANALYSIS_TIMELINE_STACK_SLICES_H
#define ERGON_ANALYSIS_TIMELINE_STACK_SLICES_H

#include "analysis/timeline/state.h"

struct drawn_thread {
    struct timeline *timeline;
    struct owner *owner;
    uint32_t tid;
    const char *name;
    uint32_t first_track; /* 0 until it has a slice */
};

/* Zero it to start, but for the first three. Its times are the timeline's. */
struct stack_slices {
    struct drawn_thread *thread;
    enum sampled_track track;
    uint64_t floor_ns; /* nothing more may start or end before it */

    VECTOR(struct slice) open;
    size_t begun;     /* of those: a begin is written only once a slice in it is known to be kept */
    uint64_t last_ns; /* these two are of the last sample */
    uint64_t last_weight_ns;
};

/* Takes samples from `times.start` to `times.end`, `weight_ns` apart, after all earlier ones. `names` are
 * those of their slices, innermost first. With none, the open slices go on. */
void stack_slices_add(struct stack_slices *slices, struct interval times, uint64_t weight_ns,
                      const uint32_t *names, size_t depth);

/* Ends the open slices, and draws nothing in the gap. */
void stack_slices_cut(struct stack_slices *slices, struct interval gap);

#endif
