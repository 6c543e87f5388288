/* The metric `wall`: elapsed time, however many threads, processes or devices were at work in it. */
#include "analysis/load/merge.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/fold/time_limits.h"
#include "base/clock.h"
#include "base/warnings/codes.h"

static uint64_t last_sign_of(const struct process *process)
{
    return max_u64(process->summary->start_ns,
                   process->exited ? process->exit.monotonic_ns : process->summary->last_ns);
}

static uint64_t end_of(const struct process_merge *merge)
{
    const struct host *host = merge->on->host;
    const struct process *process = merge->process;
    if (host_sees_running(host, process))
        return host->attached_ns;
    uint64_t end_ns = max_u64(last_sign_of(process), merge->last_phase_end_ns);
    if (process->exited || !process->leads)
        return end_ns;
    VECTOR_EACH(other, &host->processes)
        if (other->schedule.pass == process->schedule.pass && other->identity.job.role == ROLE_PROGRAM &&
            (!process->identity.job.rank_plus_one ||
             other->identity.job.rank_plus_one == process->identity.job.rank_plus_one))
            end_ns = max_u64(end_ns, last_sign_of(other));
    return end_ns;
}

void wall_add_phase(struct process_merge *merge, struct phase_totals *phase, uint64_t duration_ns)
{
    if (duration_ns && !phase->unplaced_ns)
        *VECTOR_PUSH(&merge->phases) =
            (uint32_t)(phase - merge->on->profile->passes.items[merge->pass].phases.items);
    phase->unplaced_ns += duration_ns;
}

static void place(struct covered *covered, struct interval life, uint64_t length_ns)
{
    if (!length_ns)
        return;
    life.end = max_u64(life.end, life.start + min_u64(length_ns, INT64_MAX));
    covered_add(covered, (struct covered){life, length_ns, length_ns, length_ns});
}

/* `whole` if `limits` is all zero. */
static struct interval cut(struct interval whole, struct interval limits)
{
    if (!limits.end)
        return whole;
    uint64_t start = min_u64(max_u64(whole.start, limits.start), whole.end);
    return (struct interval){start, max_u64(min_u64(whole.end, limits.end), start)};
}

static struct interval recorded_part(const struct process *process, struct interval whole)
{
    return cut(cut(whole, time_limits_of(process)), process->window);
}

/* Within the window, a pause that never ended runs to `end_ns`. */
static uint64_t paused_time(const struct process *process, uint64_t end_ns)
{
    const uint64_t *edges = process->pause_edges.items;
    size_t count = process->pause_edges.count;
    uint64_t ns = 0;
    for (size_t edge = 0; edge < count; edge += 2)
        ns += interval_length(recorded_part(
            process, (struct interval){edges[edge],
                                       edge + 1 < count ? edges[edge + 1] : max_u64(end_ns, edges[edge])}));
    return ns;
}

void wall_add_process(struct process_merge *merge)
{
    const struct process *process = merge->process;
    struct profile_pass *pass = &merge->on->profile->passes.items[merge->pass];
    struct interval uncut = {process->summary->start_ns, end_of(merge)};
    uint64_t offset_ns = merge->on->host->wall_offset_ns;
    struct interval life = merge->life = interval_shift(recorded_part(process, uncut), offset_ns);
    uint64_t unpaused_ns = 0;
    VECTOR_EACH(index, &merge->phases) {
        struct phase_totals *phase = &pass->phases.items[*index];
        place(&phase->occupied, life, phase->unplaced_ns);
        unpaused_ns += phase->unplaced_ns;
        phase->unplaced_ns = 0;
    }
    free(merge->phases.items);
    bool ends_paused = process->pause_edges.count % 2;
    /* No entry has told of its last phase. */
    if (process->window.end || (!process->exited && !ends_paused && !merge->last_phase_end_ns))
        unpaused_ns = max_u64(unpaused_ns, excess(interval_length(life), paused_time(process, uncut.end)));
    pass->has_unplaced_pauses |=
        process->window.end && process->pause_edges.count > 2 * (size_t)META_PAUSES_MAX;
    if (process->paused || process->summary->lanes.count) {
        place(&pass->recording, life, process->paused ? unpaused_ns : interval_length(life));
        /* Nothing tells how long a process that was killed in a pause had lived. */
        bool ends_unseen = !process->exited && ends_paused;
        interval_set_add(&pass->lives, (struct interval){life.start, ends_unseen ? INT64_MAX : life.end});
    }
    if (process->paused && process->summary->lanes.count && !unpaused_ns && !process->window.end &&
        !process->schedule.from_ns)
        name_list_add(&merge->on->profile->never_resumed, "%s%" PRIu32 " (%s)", merge->on->prefix,
                      process->identity.pid, process->identity.program);
    if (!process->leads)
        return;
    pass->uncut_extent = interval_hull(pass->uncut_extent, interval_shift(uncut, offset_ns));
    if (interval_length(life) || !process->window.end)
        pass->extent = interval_hull(pass->extent, life);
    pass->wall_ns += interval_length(life);
    struct run_facts *facts = &merge->on->profile->facts;
    if (!process->schedule.from_ns || process->schedule.pass)
        return;
    facts->has_time_limits = true;
    facts->is_running |= host_sees_running(merge->on->host, process);
    facts->start_after_ns = excess(process->schedule.from_ns, uncut.start);
    facts->recorded_ns = max_u64(facts->recorded_ns, interval_length(cut(uncut, time_limits_of(process))));
}

static struct wall_time exactly(uint64_t ns)
{
    return (struct wall_time){true, ns, ns, ns};
}

/* When processes paused or changed phase is not kept. Those that ran together most likely did so together. */
static struct wall_time in_step(const struct covered *covered)
{
    return (struct wall_time){true, covered->low, covered->low, covered->high};
}

/* The part of the command in which no process that could pause was alive, as while a script prepares. */
static uint64_t time_between_lives(const struct profile_pass *pass)
{
    struct interval_set *whole = NULL;
    interval_set_merge(&whole, pass->lives);
    interval_set_add(&whole, pass->extent);
    uint64_t ns = excess(interval_set_measure(whole).likely, interval_set_measure(pass->lives).likely);
    interval_set_free(whole);
    return ns;
}

static struct wall_time wall_of_pass(const struct profile_pass *pass)
{
    /* The ranks of `ergon run -- mpirun` have no leaders of their own. */
    uint64_t extent_ns = interval_length(pass->extent.end ? pass->extent : pass->recording.extent);
    if (pass->has_unplaced_pauses)
        return (struct wall_time){0};
    if (!pass->paused || !pass->recording.high)
        return extent_ns ? exactly(extent_ns) : (struct wall_time){0};
    uint64_t between_ns = time_between_lives(pass);
    return in_step(&(struct covered){.low = min_u64(pass->recording.low + between_ns, extent_ns),
                                     .high = min_u64(pass->recording.high + between_ns, extent_ns)});
}

/* All the command's time that no other phase has is the first one's. */
static struct wall_time wall_of_phase(const struct profile_pass *pass, const char *name)
{
    uint32_t found = string_set_find(&pass->phase_names, name);
    if (!found || pass->phases.count == 1)
        return pass->wall;
    struct wall_time own = in_step(&pass->phases.items[found - 1].occupied);
    if (strcmp(name, FIRST_PHASE) != 0)
        return own;
    struct wall_time rest = pass->wall;
    VECTOR_EACH(phase, &pass->phases) {
        if (phase == &pass->phases.items[found - 1])
            continue;
        rest.likely = excess(rest.likely, phase->occupied.low);
        rest.low = excess(rest.low, phase->occupied.high);
        rest.high = excess(rest.high, phase->occupied.low);
    }
    return (struct wall_time){true, max_u64(own.low, rest.low), max_u64(own.likely, rest.likely),
                              max_u64(own.high, rest.high)};
}

static void finish_device(struct profile *profile, struct root *root)
{
    const struct interval_set *work = profile->tree.nodes.items[root->node].intervals;
    struct wall_time busy = wall_time_of(work, root->dispatches);
    if (!busy.known && !profile->has_untimed)
        warnings_add(&profile->warnings, WARN_DEVICE_IDLE_NOT_KEPT);
    if (!busy.known || !work)
        return;
    struct tally *time = &profile_tallies(profile, root->node)[COLUMN_TIME];
    root->wall = exactly(interval_length(work->extent));
    profile_add_idle(root, COLUMN_TIME, root->wall.likely - busy.likely);
    time->total += root->wall.likely - busy.likely;
    time->guessed = busy.low != busy.high;
}

/* Its zeros would read as a program that cost nothing. */
static void void_unrecorded(struct profile *profile, const struct root *root)
{
    for (uint32_t column = 0; column < profile->metrics.count; column++)
        if (!profile->metrics.items[column].is_energy)
            profile_tallies(profile, root->node)[column] = (struct tally){0};
}

static struct wall_time wall_of_root(const struct profile *profile, const struct root *root)
{
    const struct profile_pass *pass = &profile->passes.items[root->pass];
    const struct wall_time unknown = {0};
    if (profile_is_by(profile, BY_THREAD) && root->tid)
        return root->has_many_threads ? unknown
                                      : exactly(profile_tallies(profile, root->node)[COLUMN_TIME].total);
    for (uint32_t place = 0; place < profile->by.count; place++)
        if (profile->by.keyed[place]->divisions & BY_PHASE)
            return profile->facts.has_phase_totals ? wall_of_phase(pass, root->keys[place]) : unknown;
    if (profile_is_by(profile, BY_PROCESS) && !profile_is_by(profile, BY_THREAD) && root->lives.end)
        return pass->paused ? unknown : exactly(interval_length(root->lives));
    return pass->wall;
}

void wall_finish(struct profile *profile)
{
    bool was_resumed = false;
    bool has_begun = !profile->facts.has_time_limits || profile->has_window;
    VECTOR_EACH(pass, &profile->passes) {
        pass->wall = wall_of_pass(pass);
        profile->facts.wall_ns += interval_length(pass->uncut_extent);
        has_begun |= pass->wall_ns != 0;
        was_resumed |= !pass->paused || pass->recording.high;
    }
    profile->facts.stayed_paused =
        profile->passes.count && !(was_resumed && has_begun) && !profile->facts.spans && !profile->has_window;
    if (profile->facts.stayed_paused && !has_begun && !profile->facts.is_running)
        warnings_add(&profile->warnings, WARN_ENDED_BEFORE_START,
                     (double)profile->facts.wall_ns / (double)profile->passes.count / NS_PER_S,
                     (double)profile->facts.start_after_ns / NS_PER_S);
    else if (profile->facts.stayed_paused && has_begun)
        warnings_add(&profile->warnings, WARN_NEVER_RESUMED);
    else if (profile->never_resumed.count)
        warnings_add(&profile->warnings, WARN_PROCESS_NEVER_RESUMED, profile->never_resumed.text);
    VECTOR_EACH(root, &profile->roots) {
        if (profile->facts.stayed_paused)
            void_unrecorded(profile, root);
        /* When a device was busy is not kept by thread. */
        if (!profile_is_by(profile, BY_DEVICE))
            root->wall = wall_of_root(profile, root);
        else if (!profile_is_by(profile, BY_THREAD | BY_PHASE))
            finish_device(profile, root);
    }
}
