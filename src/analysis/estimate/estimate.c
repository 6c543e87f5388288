#include "analysis/estimate/estimate.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/fold/observations.h"
#include "base/hash.h"

/* Shares of a row's time. Stretches without a margin may take up this much, and get one of 100%. */
#define NEGLIGIBLE_SHARE 0.02
#define DOUBTFUL_SHARE 0.25

/* A few stray switches or faults have a heavy tail of their own, and say nothing of other events. */
#define NOTABLE_COUNT 100

/* The sites of one unit that have the same neighbours, at all of its paths. */
struct pools {
    uint32_t *of_site;
    VECTOR(struct observations) observations;
    VECTOR(bool) any_thin;
};

void estimate_add(struct estimate *into, const struct estimate *from, double weight)
{
    into->value += weight * from->value;
    into->counted += weight * from->counted;
    into->below += weight * from->below;
    into->above += weight * from->above;
    into->time_ns += weight * from->time_ns;
    into->unknown_ns += weight * from->unknown_ns;
    into->thin_ns += weight * from->thin_ns;
    into->doubtful_ns += weight * from->doubtful_ns;
    into->enabled_ns += weight * from->enabled_ns;
    into->missed_ns += weight * from->missed_ns;
}

bool estimate_value(const struct estimate *estimate, double *value)
{
    double known_ns = estimate->time_ns - estimate->unknown_ns;
    if (estimate->unknown_ns > known_ns)
        return false;
    *value = estimate->unknown_ns > 0 ? estimate->value * estimate->time_ns / known_ns : estimate->value;
    return true;
}

bool estimate_interval(const struct estimate *estimate, double *low, double *high)
{
    double value = 0;
    if (!estimate_value(estimate, &value) ||
        estimate->thin_ns + estimate->unknown_ns > NEGLIGIBLE_SHARE * estimate->time_ns)
        return false;
    double guessed = value - estimate->value;
    *low = fmax(estimate->counted, value - estimate->below - guessed);
    *high = value + estimate->above + guessed;
    return true;
}

bool estimate_has_guesses(const struct estimate *estimate)
{
    return estimate->unknown_ns > NEGLIGIBLE_SHARE * estimate->time_ns;
}

bool estimate_is_doubtful(const struct estimate *estimate)
{
    return estimate->doubtful_ns > DOUBTFUL_SHARE * estimate->time_ns;
}

static bool is_thin(const struct observations *seen)
{
    struct margin margin;
    return seen->measured < seen->stretches && !observations_margin(seen, &margin);
}

/* `basis` gives the margin: the site itself, or its pool. */
static struct estimate estimate_site(const struct observations *site, const struct observations *pool,
                                     const struct observations *basis)
{
    struct estimate estimate = {
        .value = (double)site->sum,
        .counted = (double)site->sum,
        .time_ns = (double)site->time_ns,
        .enabled_ns = (double)site->enabled_ns,
        .missed_ns = (double)site->missed_ns,
    };
    if (site->measured == site->stretches && basis == site)
        return estimate;
    const struct observations *known = site->measured ? site : pool;
    if (!known->measured) {
        estimate.unknown_ns = estimate.time_ns;
        return estimate;
    }
    double stretches = (double)site->stretches;
    estimate.value = stretches * (double)known->sum / (double)known->measured;
    estimate.enabled_ns = stretches * (double)known->enabled_ns / (double)known->measured;
    estimate.missed_ns = stretches * (double)known->missed_ns / (double)known->measured;
    struct margin margin;
    if (!observations_margin(basis, &margin)) {
        estimate.thin_ns = estimate.time_ns;
        estimate.below = estimate.above = estimate.value - estimate.counted;
        return estimate;
    }
    estimate.below = stretches * margin.below;
    estimate.above = stretches * margin.above;
    estimate.doubtful_ns = margin.heavy_tail || observations_missed_outlier(basis) ? estimate.time_ns : 0;
    return estimate;
}

static uint64_t pool_key(const struct profile *profile, const struct site *site)
{
    const struct node *nodes = profile->tree.nodes.items;
    const struct node *node = &nodes[site->node];
    uint64_t after = site->after ? nodes[site->after].unit + 1 : 0;
    uint64_t before = site->before ? nodes[site->before].unit + 1 : 0;
    uint64_t key = hash_u64((uint64_t)node->root << 32 | (node->depth ? node->unit + 1 : 0));
    return hash_u64(hash_u64(key + node->kind) ^ (after << 32 | before));
}

static struct pools gather_pools(struct profile *profile)
{
    struct sites *sites = &profile->tree.sites;
    uint32_t width = sites_width(sites);
    struct pools pools = {.of_site = heap_zeroed(sites->sites.count, sizeof *pools.of_site)};
    struct map index = {0};
    for (size_t site = 0; site < sites->sites.count; site++) {
        size_t pool = pools.of_site[site] = map_number(&index, pool_key(profile, &sites->sites.items[site]));
        VECTOR_RESERVE(&pools.observations, index.count * width);
        VECTOR_RESERVE(&pools.any_thin, index.count * width);
        for (uint32_t place = 0; place < width; place++) {
            struct observations *seen = &sites->observations.items[site * width + place];
            observations_finish(seen);
            observations_merge(&pools.observations.items[pool * width + place], seen);
            pools.any_thin.items[pool * width + place] |= is_thin(seen);
        }
    }
    map_free(&index);
    return pools;
}

/* A costly call that one group saw may be as costly in the events of the others. And the sequence, unlike a
 * shuffle, can give a group only the cheap or only the costly calls. */
static bool is_site_doubtful(const struct profile *profile, size_t site)
{
    size_t width = sites_width(&profile->tree.sites);
    bool in_sequence =
        profile_pass_of(profile, profile->tree.sites.sites.items[site].node)->schedule.in_sequence;
    for (size_t place = 0; place < width; place++) {
        const struct observations *seen = &profile->tree.sites.observations.items[site * width + place];
        struct margin margin;
        if ((observations_margin(seen, &margin) && margin.heavy_tail && seen->sum >= NOTABLE_COUNT) ||
            (in_sequence && observations_is_unrepresentative(seen)))
            return true;
    }
    return false;
}

static void add_sites(struct profile *profile)
{
    const struct sites *sites = &profile->tree.sites;
    size_t width = sites_width(sites);
    struct pools pools = gather_pools(profile);
    for (size_t site = 0; site < sites->sites.count; site++) {
        bool doubtful = is_site_doubtful(profile, site);
        for (size_t place = 0; place < width; place++) {
            const struct observations *seen = &sites->observations.items[site * width + place];
            size_t pooled = pools.of_site[site] * width + place;
            const struct observations *pool = &pools.observations.items[pooled];
            struct estimate *self = profile->estimates[sites->sites.items[site].node * width + place].self;
            struct estimate alone = estimate_site(seen, pool, seen);
            struct estimate in_pool = pools.any_thin.items[pooled] ? estimate_site(seen, pool, pool) : alone;
            if (doubtful && seen->measured < seen->stretches)
                alone.doubtful_ns = in_pool.doubtful_ns = alone.time_ns;
            estimate_add(&self[ESTIMATE_FOR_PATH], &alone, 1);
            estimate_add(&self[ESTIMATE_FOR_UNIT], &in_pool, 1);
        }
    }
    free(pools.of_site);
    free(pools.observations.items);
    free(pools.any_thin.items);
}

static void move_share(struct estimate *to, struct estimate *from, double share)
{
    /* The split is itself a guess, unless nearly all goes one way. */
    if (share > NEGLIGIBLE_SHARE && share < 1 - NEGLIGIBLE_SHARE)
        from->thin_ns = from->time_ns;
    struct estimate whole = *from;
    *from = (struct estimate){0};
    estimate_add(to, &whole, share);
    estimate_add(from, &whole, 1 - share);
}

/* A span's stretches are sampled before it turns out never to end. Such spans take their share by time. */
static void split_off_unfinished(struct profile *profile, uint32_t number)
{
    const struct node *node = &profile->tree.nodes.items[number];
    uint32_t finished = profile_child(profile, node->parent, node->unit, SPAN_FINISHED);
    double own_ns = (double)profile_tallies(profile, number)[COLUMN_TIME].total;
    double share = own_ns / fmax(1, own_ns + (double)profile_tallies(profile, finished)[COLUMN_TIME].total);
    size_t width = sites_width(&profile->tree.sites);
    for (size_t place = 0; place < width; place++) {
        struct node_estimate *to = &profile->estimates[number * width + place];
        struct node_estimate *from = &profile->estimates[finished * width + place];
        for (int view = 0; view < ESTIMATE_VIEW_COUNT; view++)
            move_share(&to->self[view], &from->self[view], share);
        move_share(&to->children, &from->children, share);
    }
}

void estimates_build(struct profile *profile)
{
    size_t width = sites_width(&profile->tree.sites);
    if (!width)
        return;
    profile->estimates = heap_zeroed(profile->tree.nodes.count * width, sizeof *profile->estimates);
    add_sites(profile);
    /* A child's number is above its parent's. */
    for (size_t number = profile->tree.nodes.count; number-- > 1;) {
        uint32_t parent = profile->tree.nodes.items[number].parent;
        for (size_t place = 0; parent && place < width; place++) {
            const struct node_estimate *child = &profile->estimates[number * width + place];
            estimate_add(&profile->estimates[parent * width + place].children,
                         &child->self[ESTIMATE_FOR_PATH], 1);
            estimate_add(&profile->estimates[parent * width + place].children, &child->children, 1);
        }
    }
    for (uint32_t number = 1; number < profile->tree.nodes.count; number++) {
        const struct node *node = &profile->tree.nodes.items[number];
        if ((node->kind == SPAN_OPEN || node->kind == SPAN_PARTIAL) && node->calls > node->filtered_calls)
            split_off_unfinished(profile, number);
    }
}

const struct node_estimate *estimates_of(const struct profile *profile, uint32_t node, uint32_t column)
{
    return &profile->estimates[(size_t)node * sites_width(&profile->tree.sites) +
                               sites_place(&profile->tree.sites, column)];
}
