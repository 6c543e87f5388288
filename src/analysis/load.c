/* Reads a whole run into a profile, and says what is wrong with it. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/fold.h"

#define NAMED_MAX 5

/* Adds to a comma-separated list that names only the first few. */
static void list_add(char **list, size_t *count, const char *item)
{
    if (++*count <= NAMED_MAX)
        heap_append(list, ", ", item);
    else if (*count == NAMED_MAX + 1)
        heap_append(list, " ", "and others");
}

static void warn_of_processes(struct profile *profile, const struct process *processes, const bool *alive,
                              size_t count)
{
    char *lists[2] = {NULL, NULL};
    size_t counts[2] = {0, 0};
    bool any_alive = false;
    for (size_t i = 0; i < count; i++)
        any_alive |= alive[i];
    for (size_t i = 0; i < count; i++) {
        /* A launcher has no buffer to show that it lives. */
        bool lives = alive[i] || (processes[i].leads && any_alive);
        char *item = heap_format("%" PRIu32 " (%s)", processes[i].pid, processes[i].program);
        if (!processes[i].exited)
            list_add(&lists[lives], &counts[lives], item);
        free(item);
    }
    if (lists[true])
        profile_warn(
            profile,
            "the run is incomplete: process %s still running; the report has what is recorded so far",
            lists[true]);
    if (lists[false])
        profile_warn(
            profile,
            "the run is incomplete: process %s did not reach exit(), as after a kill, a crash, _exit() or "
            "exec(); every span that had ended is counted",
            lists[false]);
    if (profile->facts.ending == ENDING_SIGNALLED && !lists[false])
        profile_warn(profile, "the run is incomplete: the command was ended by signal %" PRIu32,
                     profile->facts.status);
    if (!count)
        profile_warn(profile, "the run is incomplete: it holds no process");
    profile->facts.complete &=
        count && !lists[true] && !lists[false] && profile->facts.ending != ENDING_SIGNALLED;
    free(lists[true]);
    free(lists[false]);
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

static void count_spans(struct profile *profile)
{
    char *open = NULL;
    size_t open_count = 0;
    bool *listed = heap_zeroed(profile->units.strings.count, sizeof *listed);
    VECTOR_EACH(node, &profile->nodes) {
        if (!node->depth || node->calls <= 0)
            continue;
        profile->facts.spans += (uint64_t)node->calls;
        if ((node->kind != SPAN_OPEN && node->kind != SPAN_ASYNC_OPEN) || listed[node->unit])
            continue;
        listed[node->unit] = true;
        char *item = heap_format("'%.200s'", profile->units.strings.items[node->unit]);
        list_add(&open, &open_count, item);
        free(item);
    }
    if (open)
        profile_warn(profile, "spans of %s never ended; they are shown apart, as [open]", open);
    free(open);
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

/* The command's totals also cover what no recording thread saw. They know nothing of pauses, and hardware
 * counters are taken from them at the first span. */
static void add_unrecorded_work(struct profile *profile)
{
    struct run_facts *facts = &profile->facts;
    for (uint32_t column = 0; column < profile->metrics.count; column++) {
        struct metric *metric = &profile->metrics.items[column];
        if (column == COLUMN_TIME && !facts->threads && facts->wall_ns) {
            metric->has_total = true;
            metric->total = facts->wall_ns;
        }
        metric->has_total &= !facts->paused && !(metric->on_core_pmu && facts->threads);
        if (!metric->has_total)
            continue;
        uint64_t recorded = 0;
        VECTOR_EACH(root, &profile->roots)
            recorded += profile_tallies(profile, root->node)[column].total;
        uint32_t node = profile->by_thread
                            ? profile_root(profile, "[other]", "work that no recording thread saw")
                            : profile->roots.items[0].node;
        tally_add_span(&profile_tallies(profile, node)[column], excess(metric->total, recorded), 0, 0);
    }
}

static void measure_wall_time(struct profile *profile, const struct process *processes, size_t count)
{
    for (const struct process *leader = processes; leader < processes + count; leader++) {
        if (!leader->leads)
            continue;
        uint64_t end_ns = leader->end_ns;
        for (size_t i = 0; i < count && !leader->exited; i++)
            if (processes[i].host == leader->host)
                end_ns = max_u64(end_ns, processes[i].end_ns);
        profile->facts.wall_ns = excess(end_ns, leader->start_ns);
    }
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
    if (!profile->by_thread)
        profile_root(profile, "", NULL);

    struct misuses misuses = {0};
    for (size_t i = 0; i < count; i++) {
        VECTOR_EACH(lane, &run->processes.items[i].lanes)
            alive[i] |= fold_lane(&processes[i], &misuses, run, &run->processes.items[i], lane);
        profile->facts.processes += run->processes.items[i].lanes.count != 0;
        warn_of_missing_blocks(&processes[i], run->processes.items[i].name);
    }
    measure_wall_time(profile, processes, count);
    add_unrecorded_work(profile);
    warn_of_processes(profile, processes, alive, count);
    count_spans(profile);
    misuses_report(&misuses, profile);

    for (size_t i = 0; i < count; i++)
        process_free(&processes[i]);
    free(processes);
    free(alive);
}

char *profile_load(struct profile *profile, const char *directory, bool by_thread)
{
    *profile = (struct profile){.by_thread = by_thread};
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
                                                      .available = true};
    fold_run(profile, &run);
    run_close(&run);
    return NULL;
}
