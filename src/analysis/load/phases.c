#include "analysis/load/phases.h"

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
    struct command_total sum = {.is_from_phases = true};
    VECTOR_EACH(phase, &pass->phases) {
        sum.known |= phase->is_measured[column];
        sum.count += phase->counts[column];
        sum.enabled_ns += phase->enabled_ns[column];
        sum.missed_ns += phase->missed_ns[column];
    }
    bool threads_only = metric->on_core_pmu || metric->on_some_devices || pass->rotates[column];
    whole->known &= whole->leaders == pass->leaders && !pass->paused && !(threads_only && pass->threads);
    if (!whole->known) {
        *whole = sum;
        return;
    }
    struct phase_totals *first = phases_find(profile, pass, FIRST_PHASE);
    first->is_measured[column] = true;
    first->counts[column] += excess(whole->count, sum.count);
    first->enabled_ns[column] += excess(whole->enabled_ns, sum.enabled_ns);
    first->missed_ns[column] += excess(whole->missed_ns, sum.missed_ns);
    whole->count = max_u64(whole->count, sum.count);
}

static void top_up(struct profile *profile, uint32_t node, uint32_t column, uint64_t whole, uint64_t recorded)
{
    tally_add_span(&profile_tallies(profile, node)[column], excess(whole, recorded), 0, 0);
}

static void top_up_pass(struct profile *profile, uint32_t number, uint32_t column)
{
    const struct profile_pass *pass = &profile->passes.items[number];
    /* The time of [all] is that of the recording threads, if there are any. */
    if (!pass->totals[column].known ||
        (column == COLUMN_TIME && (pass->threads || !pass->leaders || !pass->wall_ns)))
        return;
    uint64_t recorded = 0;
    VECTOR_EACH(root, &profile->roots)
        recorded += root->pass == number ? profile_tallies(profile, root->node)[column].total : 0;
    uint32_t root = profile_root_of_pass(profile, number, OTHER_KEY, "work that no recording thread saw");
    top_up(profile, root, column, pass->totals[column].count, recorded);
}

static void top_up_phase(struct profile *profile, uint32_t number, const struct phase_totals *phase)
{
    uint32_t node = profile_root_of_pass(profile, number, phase->name, NULL);
    for (uint32_t column = 0; column < profile->metrics.count; column++) {
        struct tally *tally = &profile_tallies(profile, node)[column];
        /* A thread's stretch can run on into later phases, so the process's own reading wins. */
        if (phase->is_measured[column] &&
            (column == COLUMN_TIME || profile->passes.items[number].phases.count > 1))
            *tally = (struct tally){0};
        if (phase->is_measured[column])
            top_up(profile, node, column, phase->counts[column], tally->total);
    }
}

static struct phase_totals *find_published(struct profile *profile, const struct phase_totals *phase)
{
    VECTOR_EACH(known, &profile->facts.phases)
        if (strcmp(known->name, phase->name) == 0)
            return known;
    struct phase_totals *added = VECTOR_PUSH(&profile->facts.phases);
    *added = profile_new_phase(profile, phase->name);
    added->entries = phase->entries;
    added->occupied = phase->occupied;
    added->counts[COLUMN_TIME] = phase->counts[COLUMN_TIME];
    return added;
}

static void publish(struct profile *profile, const struct phase_totals *phase)
{
    struct phase_totals *known = find_published(profile, phase);
    for (uint32_t column = 0; column < profile->metrics.count; column++) {
        if (!phase->is_measured[column] || known->is_measured[column])
            continue;
        known->is_measured[column] = true;
        known->counts[column] = phase->counts[column];
        known->enabled_ns[column] = phase->enabled_ns[column];
        known->missed_ns[column] = phase->missed_ns[column];
    }
}

void phases_add_unrecorded_work(struct profile *profile, uint32_t number)
{
    struct profile_pass *pass = &profile->passes.items[number];
    phases_find(profile, pass, FIRST_PHASE);
    pass->totals[COLUMN_TIME] =
        (struct command_total){.known = true, .leaders = pass->leaders, .count = pass->wall_ns};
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
