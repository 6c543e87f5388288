#include "events/job_run.h"

#include <errno.h>
#include <stdio.h>

#include "events/job_key.h"
#include "format/layout.h"

static int enter(struct job_entry *entry, const struct job *job, uint64_t key, struct plan *plan,
                 const char *directory)
{
    int error = rendezvous_meet(directory, key, plan->run_directory, &plan->run_id);
    if (error)
        return error;
    struct seat_holder holder = {0};
    error = rendezvous_take_seat(plan->run_directory, job->rank, &holder);
    entry->has_seat = !error;
    return error == -EEXIST && entry->shares_with && entry->shares_with(&holder) ? 0 : error;
}

/* Every rank tries the same names in the same order, so the Nth calls of all ranks meet. */
static int enter_default(struct job_entry *entry, const struct job *job, const struct job_key *key,
                         struct plan *plan)
{
    int error = -EEXIST;
    for (unsigned number = 1; error == -EEXIST; number++) {
        char directory[128];
        int length = snprintf(directory, sizeof directory, LAYOUT_JOB_RUN, key->label);
        if (number > 1)
            snprintf(directory + length, sizeof directory - (size_t)length, "-%u", number);
        error = enter(entry, job, key->value, plan, directory);
    }
    return error;
}

int job_enter_run(struct job_entry *entry, const struct job *job, struct plan *plan, const char *output,
                  char *error, size_t error_size)
{
    struct job_key key = job_key_of(job);
    if (!output && !key.is_unique) {
        snprintf(
            error, error_size,
            "%s makes this a rank of a job, but the launcher does not say which job; give all its ranks the "
            "same new directory with -o (ERGON_OUTPUT)",
            job->rank_variable);
        return -ENOKEY;
    }
    int result = output ? enter(entry, job, key.value, plan, output) : enter_default(entry, job, &key, plan);
    plan_explain_run(plan, output, result, error, error_size);
    return result;
}
