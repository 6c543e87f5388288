#include "launch/rank.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/containers/heap.h"
#include "base/file.h"
#include "base/log.h"
#include "base/program_path.h"
#include "format/read/reader.h"
#include "format/record/layout.h"
#include "job/job_run.h"
#include "job/placeholders.h"
#include "launch/launch.h"
#include "launch/remote_ranks.h"

/* Where the launcher does not say, the other nodes are taken to have as many ranks as this one. */
static uint32_t nodes_of(const struct job *job)
{
    return job->node_count || !job->local_size ? job->node_count
                                               : (job->size + job->local_size - 1) / job->local_size;
}

static bool enter_run(struct rank *rank, struct plan *plan, const char *output, char **command)
{
    rank->is_default = !output;
    if (output && !(rank->directory = placeholders_expand(output, command, &rank->job)))
        return false;
    char error[1024];
    if (rank->has_seat
            ? job_enter_run(&(struct job_entry){0}, &rank->job, plan, rank->directory, error, sizeof error)
            : plan_create_run(plan, rank->directory, error, sizeof error)) {
        log_message("%s", error);
        return false;
    }
    if (rank->is_default)
        rank->directory = heap_format(LAYOUT_DEFAULT_PARENT "%s", strrchr(plan->run_directory, '/'));
    return true;
}

/* The command's variables are set in this process, and a node process may be started at any time. */
static char **copy_environment(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **copy = heap_zeroed(count + 1, sizeof *copy);
    return count ? memcpy(copy, environ, count * sizeof *copy) : copy;
}

static void join_node(struct rank *rank, const struct plan *plan)
{
    struct node_settings *node = &rank->node;
    node->run_directory = plan->run_directory;
    node->run_id = plan->run_id;
    node->segment_bytes = plan->segment_bytes;
    node->segment_age_ns = plan->segment_age_ns;
    node->has_peers = rank->has_seat;
    node->job_size = rank->job.size;
    node->node_count = node->shares_run ? nodes_of(&rank->job) : 1;
    if (!node->environment)
        node->environment = copy_environment();
    rank->client = (struct node_client){.settings = node, .rank = rank->job.rank, .connection = -1};
    /* In a job it is also what sees a rank die. */
    if (node->archives || node->sample_period_ns || node->samples_stacks || rank->has_seat)
        node_client_join(&rank->client);
}

static void take_place(struct rank *rank, struct plan *plan, enum placeholder_reach reach, bool starts_ranks)
{
    rank->has_seat = job_has_other_ranks(&rank->job) && reach != REACH_PROCESS;
    rank->node.shares_run = rank->has_seat && reach == REACH_JOB;
    plan->place = job_position(&rank->job);
    plan->place_is_final = job_has_other_ranks(&rank->job);
    /* The job's other ranks are not missing from a run that was never meant for them. */
    if (plan->place_is_final && !rank->node.shares_run)
        plan->place.size = 0;
    if (starts_ranks)
        plan->place.rank_plus_one = 0;
    else if (plan->place_is_final && !range_list_has(&plan->ranks, rank->job.rank))
        plan->place.role = ROLE_EXCLUDED;
}

int rank_arrive(struct rank *rank, struct plan *plan, const char *output, char **command)
{
    bool starts_ranks = !plan->pid && remote_is_torchrun(command);
    if (!starts_ranks && rank->job.size > 1 && plan->ranks.count &&
        plan->ranks.ranges[0].first >= rank->job.size) {
        log_message("--ranks (ERGON_RANKS) names none of this job's ranks, which are 0 to %" PRIu32,
                    rank->job.size - 1);
        return EXIT_RUN_FAILED;
    }
    take_place(rank, plan, output ? placeholders_reach(output, &rank->job) : REACH_JOB, starts_ranks);
    /* A launcher kills the other ranks when one fails, so none might be left to remove the run. */
    int error = rank->has_seat && !plan->pid ? program_locate(command[0], (char[PATH_MAX]){0}) : 0;
    if (error)
        return launch_explain_exec(command[0], error);
    if (!enter_run(rank, plan, output, command))
        return EXIT_RUN_FAILED;
    rank->run_fd = file_open(plan->run_directory, O_PATH | O_DIRECTORY, 0);
    rank->plan = plan;
    join_node(rank, plan);
    keeper_start(&rank->keeper, plan, &rank->node);
    return 0;
}

void rank_sample_stacks(struct rank *rank, const struct plan *plan, pid_t pid, int ancestor)
{
    if (!plan->stacks || plan->place.role == ROLE_EXCLUDED)
        return;
    struct follow_request request = {
        .pid = pid,
        .rank_plus_one = plan->place.rank_plus_one,
        .pass = plan->pass,
        .hertz = plan->stacks == STACKS_AUTO ? 0 : plan->stacks,
        .start_ns = plan_edge_ns(plan, EDGE_START),
        .end_ns = plan_edge_ns(plan, EDGE_END),
        .is_running = plan->pid != 0,
    };
    node_client_follow(&rank->client, &request, ancestor);
}

void rank_follow_run(struct rank *rank, struct plan *plan)
{
    if (!file_follow(rank->run_fd, rank->plan->run_directory))
        return;
    free(rank->directory);
    rank->directory = heap_format("%s", rank->plan->run_directory);
    text_copy(plan->run_directory, sizeof plan->run_directory, rank->directory);
}

bool rank_depart(struct rank *rank, bool started)
{
    const char *run = rank->node.run_directory;
    rank->has_survivors = keeper_release(&rank->keeper);
    if (!started && rank->has_seat)
        rendezvous_mark_unused(run, rank->job.rank);
    enum node_message_kind news = node_client_leave(&rank->client);
    rank_follow_run(rank, rank->plan);
    if (news != NODE_OTHERS_REMAIN)
        orphan_pools_remove(run, rank->node.run_id, rank->plan->buffer_directory);
    file_close(rank->run_fd);
    bool is_unused = rank->has_seat ? news == NODE_JOB_UNUSED : !started;
    if (is_unused)
        layout_remove_unused(run, rank->is_default);
    return !is_unused && news == NODE_JOB_FINISHED;
}

void rank_free(struct rank *rank)
{
    free(rank->directory);
    free(rank->node.environment);
}
