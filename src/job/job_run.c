#include "job/job_run.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "format/record/layout.h"
#include "job/job.h"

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
static int enter_first_free(struct job_entry *entry, const struct job *job, uint64_t key, struct plan *plan,
                            const char *name)
{
    int length = (int)strlen(name);
    while (length > 1 && name[length - 1] == '/')
        length--;
    int error = enter(entry, job, key, plan, name);
    for (unsigned number = 2; error == -EEXIST; number++) {
        char directory[PATH_MAX];
        error = file_path(directory, "%.*s-%u", length, name, number);
        error = error ? error : enter(entry, job, key, plan, directory);
    }
    return error;
}

/* Its workers start again with the same command line, and a refusal would end the training. */
static bool may_be_restarted(const struct job *job)
{
    const char *restarts = job->launcher == JOB_TORCHRUN ? plan_variable("TORCHELASTIC_MAX_RESTARTS") : NULL;
    return restarts && strcmp(restarts, "0") != 0;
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
    char name[128];
    snprintf(name, sizeof name, LAYOUT_JOB_RUN, key.name);
    int result = (output && !may_be_restarted(job) ? enter : enter_first_free)(entry, job, key.value, plan,
                                                                               output ? output : name);
    plan_explain_run(plan, output, result, error, error_size);
    return result;
}
