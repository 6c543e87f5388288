/* One `ergon run` in its run: alone, or as a rank among others. */
#ifndef ERGON_LAUNCH_RANK_H
#define ERGON_LAUNCH_RANK_H

#include "job/job.h"
#include "node/daemon/client.h"
#include "node/daemon/keeper.h"
#include "plan/plan.h"

struct rank {
    struct job job;
    struct node_settings node;
    struct node_client client;
    struct keeper keeper;
    struct plan *plan; /* of the first pass */
    char *directory;   /* of the run, as the user would name it */
    bool is_default;   /* ergon chose it */
    bool has_seat;
    bool has_survivors; /* once it has departed: processes outlive the command */
    int run_fd;         /* of the directory */
};

/* Creates or finds the run, fills in the plan's run and place, and joins the node. `output` has its
 * placeholders, or is NULL. Returns 0, or an exit status having said why not. */
int rank_arrive(struct rank *rank, struct plan *plan, const char *output, char **command);

/* If the plan asks for it, has the stacks of a pass's command sampled: a child that waits to call exec(), or
 * the process of --pid. See node_client_follow(). */
void rank_sample_stacks(struct rank *rank, const struct plan *plan, pid_t pid, int ancestor);

/* Keeps up with a run that has been renamed. `plan` is that of the pass under way. */
void rank_follow_run(struct rank *rank, struct plan *plan);

/* Returns whether the run is over and it falls to this process to report it. A run in which no command
 * started is removed. */
bool rank_depart(struct rank *rank, bool started);

void rank_free(struct rank *rank);

#endif
