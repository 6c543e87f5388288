/* What a parallel region means for spans, whichever runtime runs it.
 *
 * The thread that starts a region leads it; the others are workers. libomp reports the barriers and tasks of
 * a region that came through its GOMP_* functions a second time, so waiting and working are idempotent. */
#ifndef ERGON_HOOKS_OPENMP_REGION_H
#define ERGON_HOOKS_OPENMP_REGION_H

#include <stdbool.h>

#include <ergon/ergon.h>

#include "hooks/core/wrapper.h"

/* A thread's part in its innermost region. It holds copies, since a worker waits on after the region. */
struct region_member {
    enum {
        MEMBER_WORKING,
        MEMBER_WAITING,
        MEMBER_WAITING_IN_SPAN,
        MEMBER_AWAY
    } state;
    ergon_id unit;
    ergon_token assisted; /* 0 for the leader */
};

enum region_source {
    REGION_GOMP,       /* one call runs it */
    REGION_GOMP_SPLIT, /* from GOMP_parallel_*start to GOMP_parallel_end */
    REGION_OMPT,
};

struct region {
    enum region_source source;
    bool entered;     /* the leader has reached the region's body */
    ergon_id unit;    /* 0 if the region is no unit of its own */
    ergon_token span; /* what the workers assist */
    const void *leader;
    struct region *outer;
    struct region_member outer_member;
};

/* Whether the hook is on. Call it before the others. */
bool regions_prepare(void);

/* For the leader. `code` is in the function that names the region, or NULL. */
void region_begin(struct region *region, enum region_source source, const void *code);
void region_end(struct region *region);

/* The innermost region that the calling thread leads, or NULL. */
struct region *region_led(void);

/* For each thread of the team, before the body. */
void region_enter(struct region *region);

/* The calling thread starts to wait at a barrier. */
void region_wait(void);

/* It goes back to work, after the barrier or for a task. Returns whether it was waiting. */
bool region_work(void);

struct task_run {
    bool was_waiting;
    bool assists;
};

/* Around an explicit task, on the thread that runs it. `maker` is ergon_current_path() where it was made. */
struct task_run region_task_begin(ergon_token maker);
void region_task_end(struct task_run run);

/* ompt.c: wraps ompt_start_tool(), by which libomp looks for a tool. */
wrapper_handler ompt_offer_tool;

#endif
