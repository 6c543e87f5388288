#include "job/job.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"
#include "plan/plan.h"

/* Slurm's batch, extern and interactive steps have numbers from here. */
#define SLURM_SPECIAL_STEPS 0xfffffff0U

/* The first whose rank is set decides. A launcher comes before those that may start it, or its daemons, as
 * ranks of their own. JSM sets Open MPI's variables too. */
static const struct convention {
    enum job_launcher launcher;
    const char *rank;
    const char *sign; /* must be set too */
    const char *size;
    const char *local_rank;
    const char *local_size;
    const char *node_count;
    const char *same_rank;
} conventions[] = {
    {JOB_TORCHRUN, "RANK", "TORCHELASTIC_RUN_ID", .size = "WORLD_SIZE", .local_rank = "LOCAL_RANK",
     .local_size = "LOCAL_WORLD_SIZE", .node_count = "GROUP_WORLD_SIZE"},
    {JOB_JSM, "JSM_NAMESPACE_RANK", .size = "JSM_NAMESPACE_SIZE", .local_rank = "JSM_NAMESPACE_LOCAL_RANK"},
    {JOB_OPEN_MPI, "OMPI_COMM_WORLD_RANK", .size = "OMPI_COMM_WORLD_SIZE",
     .local_rank = "OMPI_COMM_WORLD_LOCAL_RANK", .local_size = "OMPI_COMM_WORLD_LOCAL_SIZE",
     .node_count = "OMPI_MCA_orte_num_nodes", .same_rank = "PMIX_RANK"},
    {JOB_HYDRA, "PMI_RANK", "MPI_LOCALRANKID", .size = "PMI_SIZE", .local_rank = "MPI_LOCALRANKID",
     .local_size = "MPI_LOCALNRANKS"},
    {JOB_HYDRA, "PMI_ID", "MPI_LOCALRANKID", .local_rank = "MPI_LOCALRANKID",
     .local_size = "MPI_LOCALNRANKS"},
    {JOB_PALS, "PALS_RANKID", .size = "PMI_SIZE", .local_rank = "PALS_LOCAL_RANKID",
     .local_size = "PALS_LOCAL_SIZE", .same_rank = "PMI_RANK"},
    {JOB_FLUX, "FLUX_TASK_RANK", .size = "FLUX_JOB_SIZE", .local_rank = "FLUX_TASK_LOCAL_ID",
     .node_count = "FLUX_JOB_NNODES"},
    {JOB_OTHER, "MV2_COMM_WORLD_RANK", .size = "MV2_COMM_WORLD_SIZE"},
    {JOB_OTHER, "PMI_RANK", .size = "PMI_SIZE", .node_count = "SLURM_STEP_NUM_NODES"},
    {JOB_SLURM, "SLURM_PROCID", .size = "SLURM_NTASKS", .local_rank = "SLURM_LOCALID",
     .node_count = "SLURM_STEP_NUM_NODES", .same_rank = "PMIX_RANK"},
    {JOB_OTHER, "PMIX_RANK", .size = NULL},
};

bool job_is_lead_rank = true;

/* Leaves `number` alone if the variable is not set. */
static bool read_number(char *error, const char *name, uint32_t least, uint32_t *number)
{
    const char *text = plan_variable(name);
    uint64_t value = 0;
    if (!text)
        return true;
    if (!text[strspn(text, "0123456789")] && text_to_u64(text, &value) && value >= least &&
        value <= RANK_MAX) {
        *number = (uint32_t)value;
        return true;
    }
    return text_fail(error, JOB_ERROR_SIZE,
                     "%s is '%.80s', but a launcher sets it to a whole number from %" PRIu32
                     "; correct or unset it",
                     name, text, least);
}

static bool agree(char *error, bool holds, const char *first, const char *second)
{
    return holds || text_fail(error, JOB_ERROR_SIZE,
                              "%s=%s contradicts %s=%s; unset whichever is left over from another job", first,
                              plan_variable(first), second, plan_variable(second));
}

static bool read_convention(char *error, const struct convention *names, struct job *job)
{
    *job = (struct job){.launcher = names->launcher, .rank_variable = names->rank};
    const char *size = names->size;
    if (names->launcher == JOB_SLURM && plan_variable("SLURM_STEP_NUM_TASKS"))
        size = "SLURM_STEP_NUM_TASKS";
    uint32_t local_rank = 0;
    if (!read_number(error, names->rank, 0, &job->rank))
        return false;
    uint32_t same_rank = job->rank;
    return read_number(error, size, 1, &job->size) && read_number(error, names->local_rank, 0, &local_rank) &&
           read_number(error, names->local_size, 1, &job->local_size) &&
           read_number(error, names->node_count, 1, &job->node_count) &&
           read_number(error, names->same_rank, 0, &same_rank) &&
           agree(error, same_rank == job->rank, names->rank, names->same_rank) &&
           agree(error, !job->size || job->rank < job->size, names->rank, size) &&
           agree(error, !job->size || local_rank < job->size, names->local_rank, size) &&
           agree(error, !job->size || job->local_size <= job->size, names->local_size, size) &&
           agree(error, !job->local_size || local_rank < job->local_size, names->local_rank,
                 names->local_size);
}

/* PALS may give the size only in the header of this file, whose start is alike in versions 1 to 5. */
static void read_pals_file(struct job *job)
{
    struct {
        int version;
        size_t total_size;
        struct {
            size_t item_size;
            size_t offset;
            int count;
        } profiles, commands, ranks, nodes;
    } header;
    const char *path = plan_variable("PALS_APINFO");
    int fd = path ? file_open(path, O_RDONLY | O_NONBLOCK, 0) : -1;
    bool is_whole = fd >= 0 && file_read(fd, &header, sizeof header) == sizeof header;
    file_close(fd);
    if (!is_whole || header.version < 1 || header.version > 5 || header.ranks.count <= (int)job->rank ||
        header.nodes.count < 1 || header.nodes.count > header.ranks.count)
        return;
    job->size = job->size ? job->size : (uint32_t)header.ranks.count;
    job->node_count = (uint32_t)header.nodes.count;
}

/* `srun --pty` gives a terminal to its first task alone, but its variable passes on to later steps. A shell
 * there puts each command in a process group of its own, which a program or a script does not. */
static bool is_under_interactive_shell(void)
{
    struct proc_stat stat;
    uint64_t task = 0;
    const char *task_text = plan_variable("SLURM_TASK_PID");
    if (!plan_variable("SLURM_PTY_PORT"))
        return false;
    if (!task_text || !text_to_u64(task_text, &task) || proc_stat_read(&stat, "%" PRIu64, task) != 0)
        proc_stat_read(&stat, "self");
    return stat.fields[STAT_TERMINAL] && stat.fields[STAT_SESSION] != (uint64_t)getpgrp();
}

bool job_is_slurm_step(void)
{
    const char *text = plan_variable("SLURM_STEP_ID");
    uint64_t step = 0;
    return text && text[0] != '-' && !(text_to_u64(text, &step) && step >= SLURM_SPECIAL_STEPS) &&
           !is_under_interactive_shell();
}

static bool applies(const struct convention *convention)
{
    return plan_variable(convention->rank) && (!convention->sign || plan_variable(convention->sign)) &&
           (convention->launcher != JOB_SLURM || job_is_slurm_step());
}

bool job_find(struct job *job, char error[JOB_ERROR_SIZE])
{
    const struct convention *convention = conventions;
    while (convention < conventions + ARRAY_SIZE(conventions) && !applies(convention))
        convention++;
    bool is_none = convention == conventions + ARRAY_SIZE(conventions);
    if (is_none || !read_convention(error, convention, job)) {
        *job = (struct job){0};
        return is_none;
    }
    if (job->launcher == JOB_PALS)
        read_pals_file(job);
    if (job->size && job->local_size == job->size)
        job->node_count = 1;
    const char *spawned = plan_variable("PMI_SPAWNED");
    job->is_spawned = plan_variable("OMPI_PARENT_PORT") || (spawned && strcmp(spawned, "0") != 0);
    return true;
}
