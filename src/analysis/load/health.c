#include "analysis/load/health.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"
#include "format/archive/volume.h"

/* It keeps a forged size from taking all memory. */
#define RANKS_MAX (1U << 24)

void health_note(struct health *health, const struct host_merge *on, const char *warning)
{
    name_list_add(VECTOR_AT(&health->noted_by, string_set_add(&health->notes, warning)), "%s", on->name);
}

static void add_damage(struct profile *profile, const struct string_set *damage)
{
    VECTOR_EACH(message, &damage->strings)
        profile_damaged(profile, "%s", *message);
}

static void check_files(const struct host_merge *on, const struct process *process)
{
    const struct process_summary *summary = process->summary;
    add_damage(on->profile, &process->damage);
    add_damage(on->profile, &summary->damage);
    if (on->host->files->is_one_file)
        profile_damaged(on->profile, WARN_ONE_SEGMENT, summary->name);
    else if (!process->files && !summary->retired)
        profile_damaged(on->profile, WARN_PROCESS_FILES_GONE, summary->name);
    else if (process->identity.job.role == ROLE_PROGRAM && summary->blocks_read < process->exit.block_count)
        profile_damaged(on->profile, WARN_BLOCKS_MISSING, summary->name, summary->blocks_read,
                        process->exit.block_count);
    else if (process->files && !process->files->lanes.count && !summary->lanes.count &&
             process->exit.block_count)
        profile_damaged(on->profile, WARN_SEGMENTS_MISSING, summary->name);
}

static void check_tails(const struct host_merge *on, const struct run_process *files)
{
    VECTOR_EACH(lane, &files->lanes)
        if (lane->tail.collect_error)
            warnings_add(&on->profile->warnings, WARN_BUFFERS_NOT_COLLECTED,
                         file_error_text(lane->tail.collect_error));
}

static void note_rank(struct run_facts *facts, struct meta_job job, enum rank_state state)
{
    if (!job.rank_plus_one || job.rank_plus_one > RANKS_MAX)
        return;
    facts->ranks.count =
        max_u64(max_u64(facts->ranks.count, job.rank_plus_one), min_u64(job.size, RANKS_MAX));
    facts->job_size = max_u64(facts->job_size, min_u64(job.size, RANKS_MAX));
    enum rank_state *known = &VECTOR_RESERVE(&facts->ranks, facts->ranks.count)[job.rank_plus_one - 1];
    *known = state > *known ? state : *known;
}

/* The run ended as the worst rank of its last pass did. */
static void note_ending(struct health *health, struct run_facts *facts, const struct process *leader)
{
    bool is_worse = facts->ending != ENDING_SIGNALLED &&
                    (leader->exit.ending == ENDING_SIGNALLED || (!facts->status && leader->exit.ending));
    if (leader->schedule.pass < health->ending_pass ||
        (leader->schedule.pass == health->ending_pass && !is_worse))
        return;
    health->ending_pass = leader->schedule.pass;
    facts->ending = leader->exit.ending;
    facts->status = leader->exit.status;
}

static void add_program(struct health *health, const struct host_merge *on, const struct process *process,
                        bool ranks_have_leaders, bool any_lives)
{
    struct run_facts *facts = &on->profile->facts;
    const struct meta_process *identity = &process->identity;
    health->processes++;
    facts->processes += process->summary->lanes.count != 0;
    if (process->leads)
        note_ending(health, facts, process);
    facts->ticks_from_counter |= identity->ticks_from_counter;
    if (identity->start_wall_ns && (!facts->start_wall_ns || identity->start_wall_ns < facts->start_wall_ns))
        facts->start_wall_ns = identity->start_wall_ns;

    /* A launcher has no buffer to show that it lives. */
    bool runs = process->still_runs || (!process->exited && process->leads && any_lives && !on->has_ranks);
    bool is_cut_off =
        !process->exited && !runs && (!host_has_all_of(on->host, process) || process->sums->open_spans);
    bool died = process->exit.ending == ENDING_SIGNALLED || is_cut_off;
    note_rank(facts, identity->job,
              died && (process->leads || !ranks_have_leaders) ? RANK_DIED
              : process->exited || runs || ranks_have_leaders ? RANK_RECORDED
                                                              : RANK_UNENDED);
    if (!process->exited && (runs || died) && !on->host->files->is_one_file)
        name_list_add(runs ? &health->running : &health->dead, "%s%" PRIu32 " (%s)", on->prefix,
                      identity->pid, identity->program);
}

static void add_node_process(struct health *health, const struct host_merge *on,
                             const struct process *process)
{
    struct meta_entry entry;
    for (struct wire_reader in = bytes_reader(&process->summary->meta); meta_next(&in, &entry, NULL);) {
        if (entry.kind == BLOCK_WARNING)
            health_note(health, on, entry.text);
        else if (entry.kind == BLOCK_LOSS)
            profile_damaged(on->profile, WARN_ON_HOST, on->name, entry.text);
    }
}

/* A report needs no volume, but is where a user would learn that one is bad. */
static void check_volumes(struct health *health, const struct host_merge *on)
{
    const struct summary *summary = &on->host->summary;
    bool is_second_reading = profile_is_by(on->profile, BY_JOB_PART);
    /* An archiver may be dropping them, and `ergon top` would read them for each frame. */
    if (is_second_reading || (summary->is_open && !summary->is_damaged &&
                              (health->running.count || host_is_live_elsewhere(on->host))))
        return;
    VECTOR_EACH(volume, &summary->volumes) {
        AUTO_FREE char *damage = volume_check(on->host->files, volume);
        if (damage)
            warnings_add(&on->profile->warnings, WARN_IN_VOLUME, damage,
                         summary->is_damaged ? "totals may lack that part too"
                                             : "totals are whole, but exported timelines are not");
    }
}

void health_add_host(struct health *health, const struct host_merge *on)
{
    const struct summary *summary = &on->host->summary;
    bool ranks_have_leaders = false;
    bool any_lives = false;
    VECTOR_EACH(process, &on->host->processes) {
        ranks_have_leaders |= process->leads && process->identity.job.rank_plus_one;
        any_lives |= process->writer_lives;
    }
    add_damage(on->profile, &summary->damage);
    VECTOR_EACH(process, &on->host->processes) {
        check_files(on, process);
        if (process->files)
            check_tails(on, process->files);
        if (process->identity.job.role == ROLE_PROGRAM)
            add_program(health, on, process, ranks_have_leaders, any_lives);
        else if (process->identity.job.role == ROLE_EXCLUDED)
            note_rank(&on->profile->facts, process->identity.job, RANK_EXCLUDED);
        else
            add_node_process(health, on, process);
    }
    check_volumes(health, on);
    energy_warn_of_host(health, on);
    VECTOR_EACH(warning, &summary->warnings.strings)
        health_note(health, on, *warning);
    VECTOR_EACH(volume, &summary->volumes)
        on->profile->facts.kept_segments += volume->segments;
    on->profile->facts.dropped_segments += summary->dropped_segments;
}

static void warn_of_processes(const struct health *health, struct profile *profile)
{
    if (health->running.count)
        profile_damaged(profile, WARN_STILL_RUNNING, health->running.text);
    if (health->dead.count)
        profile_damaged(profile, WARN_NO_EXIT, health->dead.text);
    else if (profile->facts.ending == ENDING_SIGNALLED)
        profile_damaged(profile, WARN_ENDED_BY_SIGNAL, profile->facts.status);
    if (!health->processes)
        profile_damaged(profile, WARN_NO_PROCESS);
    AUTO_FREE char *died = facts_list_ranks(&profile->facts, RANK_DIED);
    AUTO_FREE char *missing = facts_list_ranks(&profile->facts, RANK_MISSING);
    if (died)
        profile_damaged(profile, WARN_RANKS_DIED, died);
    if (missing)
        profile_damaged(profile, WARN_RANKS_MISSING, missing);
    size_t excluded = 0;
    VECTOR_EACH(state, &profile->facts.ranks)
        excluded += *state == RANK_EXCLUDED;
    if (excluded > 1 && excluded == profile->facts.job_size)
        warnings_add(&profile->warnings, WARN_NO_RANK_CHOSEN, excluded - 1);
}

void health_finish(struct health *health, struct profile *profile)
{
    for (size_t rank = 0; rank < profile->facts.job_size; rank++)
        if (profile->facts.ranks.items[rank] == RANK_UNKNOWN)
            profile->facts.ranks.items[rank] = RANK_MISSING;
    VECTOR_EACH(state, &profile->facts.ranks)
        *state = *state == RANK_UNENDED ? RANK_DIED : *state;
    profile->facts.is_running = health->running.count != 0;
    warn_of_processes(health, profile);
    bool has_hosts = profile->facts.hosts.strings.count > 1;
    for (size_t note = 0; note < health->notes.strings.count; note++) {
        const char *warning = health->notes.strings.items[note];
        if (has_hosts)
            warnings_add(&profile->warnings, WARN_ON_HOSTS, warning, health->noted_by.items[note].text);
        else
            string_set_add(&profile->warnings, warning);
    }
    energy_warn_of_fits(profile);
    free(health->noted_by.items);
    string_set_free(&health->notes);
}
