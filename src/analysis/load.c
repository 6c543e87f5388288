/* Reads a whole run into a profile, and says what is wrong with it. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/estimate.h"
#include "analysis/fold.h"
#include "analysis/phases.h"
#include "analysis/rotation_warnings.h"

static void warn_of_processes(struct profile *profile, const struct process *processes, const bool *alive,
                              size_t count)
{
    struct short_list lists[2] = {{0}};
    bool any_alive = false;
    for (size_t i = 0; i < count; i++)
        any_alive |= alive[i];
    for (size_t i = 0; i < count; i++) {
        /* A launcher has no buffer to show that it lives. */
        bool lives = alive[i] || (processes[i].leads && any_alive);
        if (!processes[i].exited)
            short_list_add(&lists[lives], "%" PRIu32 " (%s)", processes[i].pid, processes[i].program);
    }
    if (lists[true].text)
        profile_warn(
            profile,
            "the run is incomplete: process %s still running; the report has what is recorded so far",
            lists[true].text);
    if (lists[false].text)
        profile_warn(
            profile,
            "the run is incomplete: process %s did not reach exit(), as after a kill, a crash, _exit() or "
            "exec(); every span that had ended is counted",
            lists[false].text);
    if (profile->facts.ending == ENDING_SIGNALLED && !lists[false].text)
        profile_warn(profile, "the run is incomplete: the command was ended by signal %" PRIu32,
                     profile->facts.status);
    if (!count)
        profile_warn(profile, "the run is incomplete: it holds no process");
    profile->facts.complete &=
        count && !lists[true].text && !lists[false].text && profile->facts.ending != ENDING_SIGNALLED;
    free(lists[true].text);
    free(lists[false].text);
}

static void warn_of_missing_blocks(const struct process *process, const char *directory)
{
    if (process->blocks_read >= process->blocks_written)
        return;
    char *message = heap_format("%s has %" PRIu64 " of the %" PRIu64 " blocks that its process wrote",
                                directory, process->blocks_read, process->blocks_written);
    profile_damaged(process->profile, message);
    free(message);
}

/* Returns whether the process is still alive. */
static bool fold_process(struct process *process, struct misuses *misuses, const struct run *run,
                         const struct run_process *files)
{
    bool alive = false;
    VECTOR_EACH(lane, &files->lanes)
        alive |= fold_lane(process, misuses, run, files, lane);
    process->profile->facts.processes += files->lanes.count != 0;
    warn_of_missing_blocks(process, files->name);
    return alive;
}

static void count_spans(struct profile *profile)
{
    struct short_list open = {0};
    bool *listed = heap_zeroed(profile->units.strings.count, sizeof *listed);
    VECTOR_EACH(node, &profile->nodes) {
        if (!node->depth || node->calls <= 0 || node->kind == SPAN_ASSIST)
            continue;
        /* The fold has counted the others, of which one can be a call in several phases. */
        if (node->kind == SPAN_ASYNC || node->kind == SPAN_ASYNC_OPEN)
            profile->facts.spans += (uint64_t)node->calls;
        if ((node->kind != SPAN_OPEN && node->kind != SPAN_ASYNC_OPEN) || listed[node->unit])
            continue;
        listed[node->unit] = true;
        short_list_add(&open, "'%.200s'", profile->units.strings.items[node->unit]);
    }
    if (open.text)
        profile_warn(profile,
                     "spans of %s never ended; they are shown apart, as [open], with what they had cost by "
                     "their thread's last record",
                     open.text);
    free(open.text);
    free(listed);
}

static void warn_of_events(struct profile *profile)
{
    VECTOR_EACH(metric, &profile->metrics) {
        if (!metric->note[0])
            continue;
        char *names = NULL;
        VECTOR_EACH(other, &profile->metrics)
            if (other->available == metric->available && strcmp(other->note, metric->note) == 0)
                heap_append(&names, ", ", other->name);
        profile_warn(profile, "%s%s: %s", metric->available ? "" : WARNING_UNAVAILABLE, names, metric->note);
        free(names);
    }
}

/* Gives the pass its wall time, and the run the ending of its last pass. */
static void read_leader(struct profile *profile, uint32_t pass, const struct process *processes, size_t count)
{
    for (const struct process *leader = processes; leader < processes + count; leader++) {
        if (!leader->leads || leader->pass != pass)
            continue;
        uint64_t end_ns = leader->end_ns;
        for (size_t i = 0; i < count && !leader->exited; i++)
            if (processes[i].host == leader->host && processes[i].pass == pass)
                end_ns = max_u64(end_ns, processes[i].end_ns);
        profile->passes.items[pass].wall_ns = excess(end_ns, leader->start_ns);
        profile->facts.ending = leader->ending;
        profile->facts.status = leader->status;
    }
    profile->facts.wall_ns += profile->passes.items[pass].wall_ns;
    profile->facts.threads += profile->passes.items[pass].threads;
}

static void fold_run(struct profile *profile, const struct run *run)
{
    size_t count = run->processes.count;
    struct process *processes = heap_zeroed(count, sizeof *processes);
    bool *alive = heap_zeroed(count, sizeof *alive);
    for (size_t i = 0; i < count; i++)
        process_read(&processes[i], profile, &run->processes.items[i]);
    warn_of_events(profile);

    profile->column_count = (uint32_t)profile->metrics.count;
    VECTOR_EACH(metric, &profile->metrics)
        if (metric->on_core_pmu && metric->available)
            profile->column_count = profile_missed_column(profile) + 1;
    if (!profile->passes.count)
        (void)VECTOR_PUSH(&profile->passes);
    for (uint32_t pass = 0; pass < profile->passes.count && profile->by == BY_NOTHING; pass++)
        profile_root(profile, pass, "", NULL);

    struct misuses misuses = {0};
    for (uint32_t pass = 0; pass < profile->passes.count; pass++) {
        for (size_t i = 0; i < count; i++)
            if (processes[i].pass == pass)
                alive[i] = fold_process(&processes[i], &misuses, run, &run->processes.items[i]);
        read_leader(profile, pass, processes, count);
        phases_add_unrecorded_work(profile, pass);
    }
    estimates_build(profile);
    warn_of_processes(profile, processes, alive, count);
    count_spans(profile);
    misuses_report(&misuses, profile);
    warn_of_rotation(profile);

    for (size_t i = 0; i < count; i++)
        process_free(&processes[i]);
    free(processes);
    free(alive);
}

char *profile_load(struct profile *profile, const char *directory, enum grouping by)
{
    *profile = (struct profile){.by = by};
    struct run run;
    char *error = run_open(&run, directory);
    if (error)
        return error;
    profile->facts.directory = heap_format("%s", directory);
    profile->facts.format_version = run.marker.version;
    profile->facts.complete = true;
    *VECTOR_PUSH(&profile->metrics) = (struct metric){.name = heap_format("time"),
                                                      .generic = heap_format("time"),
                                                      .note = heap_copy("", 0),
                                                      .unit = heap_copy("", 0),
                                                      .available = true};
    fold_run(profile, &run);
    run_close(&run);
    return NULL;
}
