/* The warnings that say when a run's energy is not to be trusted. */
#include "analysis/load/health.h"

#include "base/warnings/codes.h"
#include "base/warnings/list.h"

/* Shares of the energy above which these are worth a warning: of the units', to be shared by time; of all, to
 * be the units'. */
#define NOTABLE_BY_TIME 0.01
#define NOTABLE_SHARE 0.001

/* A fit is poor if it is this far off in a typical interval, and explains less than this of the variation. */
#define POOR_ERROR 0.1
#define POOR_R_SQUARED 0.7

#define NOTABLE_NS NS_PER_S

static void check_sampling(const struct host_merge *on)
{
    const struct ledger *ledger = &on->host->summary.ledger;
    if (!ledger->sampler_deaths || on->host->files->is_one_file)
        return;
    const char *often = ledger->sampler_deaths > 1 ? " more than once" : "";
    if (ledger->awaits_sampler)
        profile_damaged(on->profile, WARN_SAMPLER_DIED, on->name, often);
    else
        profile_damaged(on->profile, WARN_SAMPLER_RESTARTED, on->name, often,
                        (double)ledger->unsampled_ns / NS_PER_S);
}

static uint64_t end_of_work(const struct host *host)
{
    uint64_t end_ns = 0;
    VECTOR_EACH(process, &host->processes)
        if (process->identity.job.role == ROLE_PROGRAM && (process->exited || !host_runs(host, process)))
            end_ns = max_u64(end_ns, process->summary->last_ns);
    return end_ns;
}

static bool passes_overlap(const struct host *host)
{
    uint64_t first_end_ns = 0;
    uint64_t later_start_ns = UINT64_MAX;
    VECTOR_EACH(leader, &host->processes) {
        if (leader->leads && leader->schedule.pass)
            later_start_ns = min_u64(later_start_ns, leader->summary->start_ns);
        else if (leader->leads && leader->identity.job.role == ROLE_PROGRAM)
            first_end_ns = max_u64(first_end_ns, leader->exit.monotonic_ns);
    }
    return excess(first_end_ns, later_start_ns) > NOTABLE_NS / 10;
}

void energy_warn_of_host(struct health *health, const struct host_merge *on)
{
    const struct ledger *ledger = &on->host->summary.ledger;
    check_sampling(on);
    uint64_t sensed_until_ns = UINT64_MAX;
    VECTOR_EACH(channel, &ledger->channels)
        if (channel->in_total && channel->total)
            sensed_until_ns = min_u64(sensed_until_ns, channel->until_ns);
    if (sensed_until_ns == UINT64_MAX)
        return;
    char warning[WARNING_SIZE];
    if (!on->host->summary.is_open && !ledger->awaits_sampler &&
        excess(end_of_work(on->host), sensed_until_ns) > NOTABLE_NS)
        health_note(health, on, warning_of(warning, WARN_ENERGY_ENDS_EARLY));
    bool has_excluded = false;
    VECTOR_EACH(process, &on->host->processes)
        has_excluded |= process->identity.job.role == ROLE_EXCLUDED;
    if (has_excluded && ledger->roots.count)
        health_note(health, on, warning_of(warning, WARN_ENERGY_OF_EXCLUDED_RANKS));
    if (passes_overlap(on->host))
        health_note(health, on, warning_of(warning, WARN_ENERGY_PASSES_OVERLAP));
}

static void warn_of_time_shares(struct profile *profile)
{
    double shared_j = 0;
    double by_time_j = 0;
    double all_j = 0;
    VECTOR_EACH(channel, &profile->facts.telemetry) {
        all_j += channel->in_total ? channel->total : 0;
        shared_j += channel->in_total ? channel->fit.shared_j : 0;
        by_time_j += channel->in_total ? channel->fit.by_time_j : 0;
    }
    if (by_time_j <= NOTABLE_BY_TIME * shared_j || shared_j <= NOTABLE_SHARE * all_j)
        return;
    struct name_list units = {0};
    VECTOR_EACH(unit, &profile->inseparable.strings)
        name_list_add(&units, "'%.60s'", *unit);
    warnings_add(&profile->warnings, WARN_ENERGY_SHARED_BY_TIME, 100 * by_time_j / shared_j,
                 units.count ? units.text : "some");
}

void energy_warn_of_fits(struct profile *profile)
{
    warn_of_time_shares(profile);
    struct string_set poor = {0};
    struct name_list parts = {0};
    VECTOR_EACH(channel, &profile->facts.telemetry) {
        struct fit_figures fit = fit_figures(channel);
        if (channel->in_total && channel->fit.shared_j > 0 && fit.by_time < 0.5 && fit.error > POOR_ERROR &&
            fit.r_squared < POOR_R_SQUARED && string_set_add(&poor, channel->part) == parts.count)
            name_list_add(&parts, "%s", channel->part);
    }
    if (parts.count)
        warnings_add(&profile->warnings, WARN_ENERGY_FIT_POOR, parts.text);
    string_set_free(&poor);
}
