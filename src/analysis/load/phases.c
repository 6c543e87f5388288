/* What whole processes counted, phase by phase, and the work that no recording thread saw. */
#include "analysis/load/merge.h"

struct phase_totals *phases_find(const struct profile *profile, struct profile_pass *pass, const char *name)
{
    uint32_t index = string_set_add(&pass->phase_names, name);
    if (index == pass->phases.count)
        *VECTOR_PUSH(&pass->phases) = profile_new_phase(profile, pass->phase_names.strings.items[index]);
    return &pass->phases.items[index];
}

/* The command's totals know nothing of pauses, groups or devices, and lose their hardware counters at the
 * first span. Where they hold, what no phase has was counted before the first. Elsewhere the phases stand in.
 */
static void reconcile(struct profile *profile, struct profile_pass *pass, uint32_t column)
{
    const struct metric *metric = &profile->metrics.items[column];
    struct command_total *whole = &pass->totals[column];
    struct event_total sum = {0};
    VECTOR_EACH(phase, &pass->phases)
        event_total_add(&sum, phase->totals[column]);
    bool threads_only = metric->on_core_pmu || metric->on_some_devices || pass->rotates[column];
    if (!whole->sum.known || whole->leaders != pass->leaders || pass->paused ||
        (threads_only && pass->threads)) {
        *whole = (struct command_total){sum, .is_from_phases = true};
        return;
    }
    /* No process has counted it in its phases, so by phase only the recording threads tell of it. */
    if (!sum.known && pass->phases.count > 1) {
        whole->is_from_phases = profile->facts.has_phase_totals;
        whole->sum.known = !whole->is_from_phases;
        return;
    }
    struct event_total before = {true, excess(whole->sum.count, sum.count),
                                 excess(whole->sum.enabled_ns, sum.enabled_ns),
                                 excess(whole->sum.missed_ns, sum.missed_ns)};
    event_total_add(&phases_find(profile, pass, FIRST_PHASE)->totals[column], before);
    whole->sum.count = max_u64(whole->sum.count, sum.count);
}

static void top_up(struct profile *profile, uint32_t node, uint32_t column, uint64_t whole, uint64_t recorded)
{
    tally_add_span(&profile_tallies(profile, node)[column], excess(whole, recorded), 0, 0);
}

/* Threads that only samples tell of share at most `left_ns` of CPU time. Returns how much they took. */
static uint64_t add_sampled_threads(struct profile *profile, uint32_t number, uint32_t column,
                                    uint64_t left_ns)
{
    if (!metric_is_cpu_time(&profile->metrics.items[column]))
        return 0;
    uint64_t sampled_ns = 0;
    VECTOR_EACH(root, &profile->roots)
        sampled_ns += root->pass == number && root->is_only_sampled ? root->sampled_cpu_ns : 0;
    uint64_t taken_ns = 0;
    VECTOR_EACH(root, &profile->roots) {
        if (root->pass != number || !root->is_only_sampled || root_is_negligible(root))
            continue;
        uint64_t share_ns = (uint64_t)((unsigned __int128)root->sampled_cpu_ns *
                                       min_u64(left_ns, sampled_ns) / max_u64(sampled_ns, 1));
        top_up(profile, root->node, column, share_ns, 0);
        taken_ns += share_ns;
    }
    return taken_ns;
}

static uint32_t other_root(struct profile *profile, uint32_t pass)
{
    return profile_root_of_pass(profile, pass, OTHER_KEY, "work that no recording thread saw");
}

void move_negligible_samples_to_other(struct profile *profile)
{
    VECTOR_EACH(entry, &profile->samples.entries) {
        const struct root *root = &profile->roots.items[entry->root];
        if (root_is_negligible(root))
            entry->root = profile_root_of(profile, other_root(profile, root->pass))->shown_as;
    }
}

static void top_up_pass(struct profile *profile, uint32_t number, uint32_t column)
{
    const struct profile_pass *pass = &profile->passes.items[number];
    const struct event_total *whole = &pass->totals[column].sum;
    uint64_t recorded = 0;
    VECTOR_EACH(root, &profile->roots)
        recorded += root->pass == number ? profile_tallies(profile, root->node)[column].total : 0;
    bool covers_all = whole->known && !pass->totals[column].is_from_phases;
    uint64_t sampled_ns = add_sampled_threads(profile, number, column,
                                              covers_all ? excess(whole->count, recorded) : UINT64_MAX);
    if (!whole->known)
        return;
    /* The time of [all] is that of the recording threads, if there are any within the time limits. */
    bool has_threads = pass->threads && (recorded || pass->paused || !pass->schedule.from_ns);
    if (column == COLUMN_TIME && (has_threads || !pass->leaders || !pass->wall_ns))
        return;
    uint32_t root = other_root(profile, number);
    top_up(profile, root, column, profile->passes.items[number].totals[column].sum.count,
           recorded + sampled_ns);
    profile_tallies(profile, root)[column].guessed |= sampled_ns != 0;
}

static void top_up_phase(struct profile *profile, uint32_t number, const struct phase_totals *phase)
{
    uint32_t node = profile_root_of_pass(profile, number, phase->name, NULL);
    for (uint32_t column = 0; column < profile->metrics.count; column++) {
        struct tally *tally = &profile_tallies(profile, node)[column];
        /* A thread's stretch can run on into later phases, so the process's own reading wins. */
        if (phase->totals[column].known &&
            (column == COLUMN_TIME || profile->passes.items[number].phases.count > 1))
            *tally = (struct tally){0};
        if (phase->totals[column].known)
            top_up(profile, node, column, phase->totals[column].count, tally->total);
    }
}

static struct phase_totals *find_published(struct profile *profile, const struct phase_totals *phase)
{
    uint32_t index = string_set_add(&profile->published_phases, phase->name);
    if (index < profile->facts.phases.count)
        return &profile->facts.phases.items[index];
    struct phase_totals *added = VECTOR_PUSH(&profile->facts.phases);
    *added = profile_new_phase(profile, phase->name);
    added->entries = phase->entries;
    added->occupied = phase->occupied;
    added->totals[COLUMN_TIME].count = phase->totals[COLUMN_TIME].count;
    return added;
}

static void publish(struct profile *profile, const struct phase_totals *phase)
{
    struct phase_totals *known = find_published(profile, phase);
    for (uint32_t column = 0; column < profile->metrics.count; column++)
        if (phase->totals[column].known && !known->totals[column].known)
            known->totals[column] = phase->totals[column];
}

void phases_add_unrecorded_work(struct profile *profile, uint32_t number)
{
    struct profile_pass *pass = &profile->passes.items[number];
    phases_find(profile, pass, FIRST_PHASE);
    pass->totals[COLUMN_TIME] =
        (struct command_total){{true, .count = pass->wall_ns}, .leaders = pass->leaders};
    for (uint32_t column = 0; column < profile->metrics.count; column++) {
        reconcile(profile, pass, column);
        if (!profile->facts.has_phase_totals && !profile_is_by(profile, BY_DEVICE))
            top_up_pass(profile, number, column);
    }
    VECTOR_EACH(phase, &pass->phases) {
        if (profile->facts.has_phase_totals)
            top_up_phase(profile, number, phase);
        if (!profile->has_window)
            publish(profile, phase);
    }
}
