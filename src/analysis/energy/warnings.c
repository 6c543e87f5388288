#include "analysis/energy/warnings.h"

#include <stdlib.h>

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
    char *gap = heap_format("there is a gap of %.3f s in its telemetry and energy",
                            (double)ledger->unsampled_ns / NS_PER_S);
    char *message = heap_format("the sampler on %s died%s, and %s", on->name,
                                ledger->sampler_deaths > 1 ? " more than once" : "",
                                ledger->awaits_sampler ? "its telemetry and energy stop there" : gap);
    profile_damaged(on->profile, message);
    free(message);
    free(gap);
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

void energy_warn_of_host(const struct host_merge *on, struct string_set *notes)
{
    const struct ledger *ledger = &on->host->summary.ledger;
    check_sampling(on);
    uint64_t sensed_until_ns = UINT64_MAX;
    VECTOR_EACH(channel, &ledger->channels)
        if (channel->in_total && channel->total)
            sensed_until_ns = min_u64(sensed_until_ns, channel->until_ns);
    if (sensed_until_ns == UINT64_MAX)
        return;
    if (!on->host->summary.is_open && !ledger->awaits_sampler &&
        excess(end_of_work(on->host), sensed_until_ns) > NOTABLE_NS)
        string_set_add(
            notes, "energy covers only a part of the run: the program went on after a sensor's last reading");
    VECTOR_EACH(process, &on->host->processes)
        if (process->identity.job.role == ROLE_EXCLUDED && ledger->roots.count)
            string_set_add(notes, "ranks that --ranks left out ran beside recorded ones, whose units may be "
                                  "given their energy");
    if (passes_overlap(on->host))
        string_set_add(notes, "some ranks began their second pass before others had ended their first, so "
                              "the energy of each pass is mixed with the other's");
}

static void warn_of_time_shares(struct profile *profile)
{
    double shared_j = 0;
    double by_time_j = 0;
    double all_j = 0;
    VECTOR_EACH(channel, &profile->telemetry) {
        all_j += channel->in_total ? channel->total : 0;
        shared_j += channel->in_total ? channel->fit.shared_j : 0;
        by_time_j += channel->in_total ? channel->fit.by_time_j : 0;
    }
    if (by_time_j <= NOTABLE_BY_TIME * shared_j || shared_j <= NOTABLE_SHARE * all_j)
        return;
    struct short_list units = {0};
    VECTOR_EACH(unit, &profile->inseparable.strings)
        short_list_add(&units, "'%.60s'", *unit);
    profile_warn(
        profile,
        "%.0f%% of the units' energy is shared by time, because the data cannot separate the power of %s: "
        "they ran too briefly or always together; a longer run may tell",
        100 * by_time_j / shared_j, units.text ? units.text : "some");
    free(units.text);
}

void energy_warn_of_fits(struct profile *profile)
{
    warn_of_time_shares(profile);
    struct string_set poor = {0};
    struct short_list parts = {0};
    VECTOR_EACH(channel, &profile->telemetry) {
        struct fit_figures fit = fit_figures(channel);
        if (channel->in_total && channel->fit.shared_j > 0 && fit.by_time < 0.5 && fit.error > POOR_ERROR &&
            fit.r_squared < POOR_R_SQUARED && string_set_add(&poor, channel->part) == parts.count)
            short_list_add(&parts, "%s", channel->part);
    }
    if (parts.text)
        profile_warn(profile,
                     "the units explain little of the power of %s, so their energy is in doubt: the sensor "
                     "may be noisy, or other work may run on the node",
                     parts.text);
    free(parts.text);
    string_set_free(&poor);
}
