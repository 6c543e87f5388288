/* Finds the energy domains whose readings cannot be right, by those that they contain or lie in. */
#include <math.h>
#include <string.h>

#include "analysis/energy/containment.h"
#include "analysis/energy/ledger.h"
#include "base/clock.h"
#include "base/containers/name_list.h"
#include "base/warnings/codes.h"
#include "base/warnings/list.h"

/* How far a whole may read below its parts: for one sensor's channels, and for two sensors'. */
#define ONE_SENSOR_MARGIN 0.01
#define TWO_SENSORS_MARGIN 0.05

/* Channels start and end a little apart. One that covers much less than another has lost readings. */
#define LEAST_SKEW_NS (2 * NS_PER_MS)
#define MOST_SKEW_NS (50 * NS_PER_MS)

/* In less time than this, a counter that works may not have stepped. */
#define STUCK_NS NS_PER_S

/* Domains go by their numbers, and a set of them is a bit for each. */
struct domains {
    struct summary *summary;
    struct channel_sums *channels[LEDGER_DOMAINS_MAX];
    uint64_t inside[LEDGER_DOMAINS_MAX];
    uint64_t believed;
    uint64_t addable; /* those that overlap no other but by containment */
};

_Static_assert(LEDGER_DOMAINS_MAX <= 64, "a set of domains is one word");

#define BIT(domain) (1ULL << (domain))
#define EACH_DOMAIN(domain, set)                                                                             \
    uint64_t left_##domain = (set), domain;                                                                  \
    left_##domain && ((domain) = __builtin_ctzll(left_##domain), true);                                      \
    left_##domain &= left_##domain - 1

static const char *name_of(const struct domains *domains, uint64_t domain)
{
    return domains->summary->ledger.names.strings.items[domains->channels[domain]->part];
}

static uint64_t outermost(const struct domains *domains, uint64_t set)
{
    uint64_t inner = 0;
    for (EACH_DOMAIN(domain, set))
        inner |= domains->inside[domain];
    return set & ~inner;
}

/* The least of a part's microjoules that its whole must have seen too. Without the sampler's last reading of
 * every channel, a slow one lags, and the part may have drawn its most meanwhile. */
static double least_share(const struct domains *domains, const struct channel_sums *part,
                          const struct channel_sums *whole)
{
    uint64_t lag_ns = excess(part->measured_ns, whole->measured_ns);
    bool lacks_last_reading = whole->last_ns || domains->summary->ledger.sampler_deaths;
    double unseen_uj = lacks_last_reading ? part->max * (double)lag_ns / NS_PER_S : 0;
    double skew_ns = LEAST_SKEW_NS + 2 * (double)max_u64(part->refresh_ns, whole->refresh_ns) +
                     (double)min_u64(lag_ns, MOST_SKEW_NS);
    double margin = part->sensor == whole->sensor ? ONE_SENSOR_MARGIN : TWO_SENSORS_MARGIN;
    margin += skew_ns / fmax((double)part->measured_ns, 1);
    return fmax(0, (double)part->total * (1 - margin) - unseen_uj);
}

/* An AMD card may be an APU, whose reading includes the CPU's. So those are not added to the rest. */
static bool reads_below(const struct domains *domains, uint64_t whole, uint64_t parts)
{
    char *const *names = domains->summary->ledger.names.strings.items;
    const struct channel_sums *outer = domains->channels[whole];
    double least_uj[2] = {0};
    for (EACH_DOMAIN(domain, outermost(domains, parts))) {
        const struct channel_sums *part = domains->channels[domain];
        if (part->total && !outer->total && outer->measured_ns)
            return true;
        least_uj[strcmp(names[part->sensor], "amd-smi") == 0] += least_share(domains, part, outer);
    }
    return (double)outer->total < fmax(least_uj[0], least_uj[1]);
}

/* Frees `message`. */
static void disbelieve(struct domains *domains, uint64_t domain, char *message)
{
    domains->believed &= ~BIT(domain);
    string_set_take(&domains->summary->warnings, message);
}

/* A package or a card that counted all along is the better-tried counter. So if one part alone is at odds
 * with it, that part is wrong. Returns NO_DOMAIN otherwise. */
static uint64_t find_excessive_part(const struct domains *domains, uint64_t whole, uint64_t parts)
{
    const struct channel_sums *outer = domains->channels[whole];
    if (domain_is_aggregate(name_of(domains, whole)) || !outer->total)
        return NO_DOMAIN;
    for (EACH_DOMAIN(domain, outermost(domains, parts))) {
        const struct channel_sums *part = domains->channels[domain];
        bool has_stopped = excess(part->measured_ns, outer->measured_ns) > MOST_SKEW_NS ||
                           (outer->min <= 0 && part->min > 0);
        if (!has_stopped && reads_below(domains, whole, BIT(domain)) &&
            !reads_below(domains, whole, parts & ~BIT(domain)))
            return domain;
    }
    return NO_DOMAIN;
}

static void disbelieve_part(struct domains *domains, uint64_t part, uint64_t whole)
{
    disbelieve(domains, part,
               warning_new(WARN_ENERGY_PART_TOO_HIGH, name_of(domains, part), name_of(domains, whole)));
}

static void disbelieve_whole(struct domains *domains, uint64_t whole, uint64_t parts)
{
    struct name_list names = {0};
    for (EACH_DOMAIN(domain, outermost(domains, parts)))
        name_list_add(&names, "%s", name_of(domains, domain));
    disbelieve(domains, whole,
               warning_new(WARN_ENERGY_WHOLE_TOO_LOW, name_of(domains, whole),
                           domains->channels[whole]->total ? "reads less than its parts" : "never moved",
                           names.text));
}

static void check_whole(struct domains *domains, uint64_t whole)
{
    uint64_t inside = domains->inside[whole] & domains->believed;
    uint64_t parts = inside & domains->addable;
    if (reads_below(domains, whole, parts)) {
        uint64_t excessive = find_excessive_part(domains, whole, parts);
        if (excessive == NO_DOMAIN) {
            disbelieve_whole(domains, whole, parts);
            return;
        }
        disbelieve_part(domains, excessive, whole);
    }
    for (EACH_DOMAIN(part, inside & ~parts))
        if (find_excessive_part(domains, whole, BIT(part)) == part)
            disbelieve_part(domains, part, whole);
}

static void choose_total(struct domains *domains, uint64_t all)
{
    uint64_t covered = 0;
    for (EACH_DOMAIN(domain, all))
        if (domains->channels[domain]->in_total)
            covered |= BIT(domain) | (domains->inside[domain] & domains->addable);
    uint64_t total = outermost(domains, covered & domains->believed);
    for (EACH_DOMAIN(domain, total))
        if (!domains->channels[domain]->total && domains->channels[domain]->measured_ns > STUCK_NS)
            disbelieve(domains, domain, warning_new(WARN_ENERGY_COUNTER_STUCK, name_of(domains, domain)));
    for (EACH_DOMAIN(domain, all)) {
        domains->channels[domain]->in_total = total & domains->believed & BIT(domain);
        if (!(domains->believed & BIT(domain))) {
            domains->channels[domain]->domain = NO_DOMAIN;
            domains->channels[domain]->fit = (struct fit_quality){0};
        }
    }
}

void plausibility_check(struct summary *summary)
{
    struct domains domains = {.summary = summary};
    VECTOR_EACH(channel, &summary->ledger.channels) {
        if (channel->domain != NO_DOMAIN) {
            domains.channels[channel->domain] = channel;
            domains.believed |= BIT(channel->domain);
        }
    }
    uint64_t all = domains.believed;
    for (EACH_DOMAIN(outer, all)) {
        if (!domain_may_overlap(name_of(&domains, outer)))
            domains.addable |= BIT(outer);
        for (EACH_DOMAIN(inner, all))
            if (domain_contains(name_of(&domains, outer), name_of(&domains, inner)))
                domains.inside[outer] |= BIT(inner);
    }
    /* From the inside out, so that a wrong part casts no doubt on what is around it. */
    for (int count = 1; count < LEDGER_DOMAINS_MAX; count++)
        for (EACH_DOMAIN(whole, all))
            if (__builtin_popcountll(domains.inside[whole]) == count)
                check_whole(&domains, whole);
    choose_total(&domains, all);
}
