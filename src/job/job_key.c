#include "job/job.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/proc.h"
#include "base/text.h"
#include "plan/plan.h"

static void add_number(struct job_key *key, uint64_t number)
{
    key->value = hash_u64(key->value ^ number) + 1;
}

static void add_text(struct job_key *key, const char *text)
{
    add_number(key, hash_bytes(text, strlen(text)));
}

static bool add_variable(struct job_key *key, const char *name)
{
    const char *value = plan_variable(name);
    add_text(key, value ? value : "");
    return value != NULL;
}

/* PMIX_NAMESPACE repeats with mpirun's pid, and in version 4 has only 16 bits. That version adds a random
 * number. On one node, the port of the PMIx server helps too. */
static bool add_open_mpi(struct job_key *key, const struct job *job)
{
    bool found = add_variable(key, "PMIX_NAMESPACE");
    found |= add_variable(key, "OMPI_MCA_ess_base_jobid");
    found |= add_variable(key, "OMPI_MCA_orte_precondition_transports");
    if (job->node_count == 1)
        add_variable(key, "PMIX_SERVER_URI2");
    return found;
}

/* Adds what a process's arguments say of the job, if it is Hydra's proxy. `*is_proxy` tells whether it is. */
static bool add_proxy_arguments(struct job_key *key, uint64_t pid, bool *is_proxy)
{
    char text[2048] = "";
    snprintf(text, sizeof text, "/proc/%d/cmdline", (int)pid);
    int fd = file_open(text, O_RDONLY, 0);
    memset(text, 0, sizeof text);
    ssize_t length = fd < 0 ? 0 : file_read(fd, text, sizeof text - 2);
    file_close(fd);
    *is_proxy = strstr(text, "pmi_proxy") != NULL;
    bool found = false;
    for (const char *word = text; *is_proxy && word < text + length; word += strlen(word) + 1) {
        bool is_port = strcmp(word, "--control-port") == 0;
        if (is_port || strcmp(word, "--pgid") == 0)
            add_text(key, word + strlen(word) + 1);
        found |= is_port;
    }
    return found;
}

/* MPICH's Hydra sets no variable for the job. But each rank descends from its node's proxy, and every proxy
 * is told the host and port of the one mpiexec. */
static bool add_hydra_proxy(struct job_key *key, const struct job *job)
{
    struct proc_stat stat;
    for (uint64_t pid = (uint64_t)getppid(); pid && proc_stat_read(&stat, "%d", (int)pid) == 0;
         pid = stat.fields[STAT_PARENT]) {
        bool is_proxy = false;
        bool found = add_proxy_arguments(key, pid, &is_proxy);
        if (is_proxy && job->node_count == 1) {
            add_number(key, pid);
            add_number(key, stat.fields[STAT_START_TIME]);
        }
        if (is_proxy)
            return found || job->node_count == 1;
    }
    return false;
}

/* A job that is requeued keeps its number, and counts its steps from 0 again. */
static bool add_slurm_step(struct job_key *key)
{
    uint64_t job = 0;
    uint64_t step = 0;
    if (!job_is_slurm_step() || !add_variable(key, "SLURM_JOB_ID"))
        return false;
    add_variable(key, "SLURM_STEP_ID");
    add_variable(key, "SLURM_RESTART_COUNT");
    add_variable(key, "SLURM_CLUSTER_NAME");
    if (text_to_u64(plan_variable("SLURM_JOB_ID"), &job) &&
        text_to_u64(plan_variable("SLURM_STEP_ID"), &step))
        snprintf(key->name, sizeof key->name, "%" PRIu64 ".%" PRIu64, job, step);
    return true;
}

/* By default every job has the same id, address and port. On one node, the agent's directory for this attempt
 * tells them apart. The count of restarts is no help on several, as each agent keeps its own. */
static bool add_torchrun(struct job_key *key, const struct job *job)
{
    add_variable(key, "TORCHELASTIC_RUN_ID");
    add_variable(key, "MASTER_ADDR");
    const char *path = job->node_count == 1 ? plan_variable("TORCHELASTIC_ERROR_FILE") : NULL;
    const char *attempt = path ? strstr(path, "/attempt_") : NULL;
    if (attempt)
        add_number(key, hash_bytes(path, (size_t)(strchrnul(attempt + 1, '/') - path)));
    return add_variable(key, "MASTER_PORT");
}

/* Under mpirun, Slurm's step is that of the daemons, and mpirun's own node may have none. */
static bool add_identity(struct job_key *key, const struct job *job)
{
    if (job->launcher == JOB_OPEN_MPI)
        return add_open_mpi(key, job);
    if (job->launcher == JOB_HYDRA)
        return add_variable(key, "I_MPI_HYDRA_UUID") || add_hydra_proxy(key, job) ||
               add_variable(key, "PALS_APID");
    if (job->launcher == JOB_SLURM)
        return add_slurm_step(key);
    if (job->launcher == JOB_TORCHRUN)
        return add_torchrun(key, job);
    if (job->launcher == JOB_FLUX)
        return add_variable(key, "FLUX_JOB_ID");
    if (job->launcher == JOB_JSM)
        return add_variable(key, "LSB_JOBID") && add_variable(key, "PMIX_NAMESPACE");
    bool found = add_variable(key, "PALS_APID");
    found |= add_variable(key, "PMI_JOBID");
    found |= add_variable(key, "PMIX_NAMESPACE");
    found |= add_variable(key, "I_MPI_HYDRA_UUID");
    /* A rank script may have dropped Hydra's local rank. */
    return add_hydra_proxy(key, job) || add_slurm_step(key) || found;
}

struct job_key job_key_of(const struct job *job)
{
    struct job_key key = {.value = job->launcher};
    add_number(&key, job->size);
    key.is_unique = add_identity(&key, job);
    key.value |= 1;
    if (!key.name[0])
        snprintf(key.name, sizeof key.name, "%08" PRIx64, key.value >> 32);
    return key;
}
