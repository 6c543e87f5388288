/* Decides which group counts each span, on one thread or device. See docs/rotation.md.
 *
 * Under ROTATE_BALANCED no rule prefers one group to another, and none looks at a cost that is yet to be
 * measured. So every stretch is as likely to be counted by each group, which keeps estimates unbiased. */
#ifndef ERGON_PLAN_SCHEDULE_H
#define ERGON_PLAN_SCHEDULE_H

#include "plan/plan.h"

struct schedule {
    enum rotate rotate;
    uint32_t interval; /* 0: the group belongs to the thread, and changes after a dwell */
    uint32_t groups;   /* a bit for each that this device has */
    uint32_t group;    /* the one that should be counting, from 0 */
    uint64_t draws;    /* how often it has been chosen, even if it stayed the same */
    uint64_t calls;
    uint32_t round; /* the groups that the thread has yet to draw */
    uint64_t random;
};

/* What the schedule keeps for one unit. Zero it to start. */
struct unit_turn {
    /* While this is above 0, the caller may take one off it in place of calling schedule_begin(). */
    uint32_t free_calls;
    uint32_t calls_left; /* in `group`, under an interval */
    uint32_t round;
    uint32_t group;
    uint64_t calls; /* counting the free ones in advance */
    uint64_t draws_seen;
};

/* `groups` must not be 0. */
void schedule_init(struct schedule *schedule, enum rotate rotate, uint32_t interval, uint32_t groups,
                   uint64_t seed);

/* A span of the unit begins, and passed the filters. */
void schedule_begin(struct schedule *schedule, struct unit_turn *turn);

/* The dwell is over, and this is a span boundary. */
void schedule_end_dwell(struct schedule *schedule);

/* How long to stay with the group just drawn, given what a switch costs. */
uint64_t schedule_dwell_ns(struct schedule *schedule, uint64_t switch_ns);

#endif
