/* Takes a rank into its job's run, which the first rank to come creates. */
#ifndef ERGON_JOB_JOB_RUN_H
#define ERGON_JOB_JOB_RUN_H

#include "format/record/rendezvous.h"
#include "job/job.h"
#include "plan/plan.h"

struct job_entry {
    /* If set: whether the process that already has this rank's seat is one whose run this process shares. */
    bool (*shares_with)(const struct seat_holder *holder);
    bool has_seat; /* the result: false if it came in by `shares_with` */
};

/* As plan_create_run(). Returns -ENOKEY if there is no `output` and the launcher does not identify the job.
 */
int job_enter_run(struct job_entry *entry, const struct job *job, struct plan *plan, const char *output,
                  char *error, size_t error_size);

#endif
